#ifndef HAWSER_SERVER_CHANNEL_HANDSHAKE_H_
#define HAWSER_SERVER_CHANNEL_HANDSHAKE_H_

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "base/clock.h"
#include "proto/traceparent.h"
#include "server/auth/grants.h"

namespace hawser {

// What a connect hook knows about a new client, and what it decides.
struct Handshake {
  // The first value that the client sent under that lower-case name, or "".
  std::string metadata_value(std::string_view name) const {
    const auto [first, end] = metadata.equal_range(name);
    return first == end ? "" : first->second;
  }

  // The W3C traceparent in the metadata. It is empty if malformed, as W3C asks of a header.
  std::string traceparent() const {
    std::string given = metadata_value("traceparent");
    return given.empty() || ValidateTraceparent(given).ok() ? given : "";
  }

  std::multimap<std::string, std::string, std::less<>> metadata;
  std::string peer;
  std::string connection_id;  // As Channel::connection_id will have it. Empty for a unary Publish.

  // The connection is open already, and has sent a new `authorization`. The rest of the metadata is
  // as it was, and the hook must come to the same identity.
  bool renewal = false;

  Time deadline;  // By when the hook should return.

  // A token, or else a client certificate, has already filled in the rest.

  // Channels see it, and it is the sender of the client's messages: at most 255 bytes of UTF-8.
  std::string identity;
  // Add the topics and patterns that the client may use directly, without a channel.
  Grants grants;
  // The connection ends then, unless the client has renewed it.
  Time expires = Time::max();
};

// Runs on a worker before anything else that the client asks for, on a stream or in a unary
// Publish, and again at each renewal. It may block. An error rejects the client with that status;
// it is told to come back only if the code is UNAVAILABLE. Many workers may be in the hook at once.
using ConnectHook = std::function<absl::Status(Handshake&)>;

}  // namespace hawser

#endif  // HAWSER_SERVER_CHANNEL_HANDSHAKE_H_
