#ifndef HAWSER_CLIENT_EVENTS_H_
#define HAWSER_CLIENT_EVENTS_H_

#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "proto/position.h"

// What a client hands to its user. Every view is valid only until the callback returns.
namespace hawser::client {

using Header = std::pair<std::string_view, std::string_view>;
using Headers = absl::Span<const Header>;

struct Message {
  std::string_view topic;
  std::string_view data;
  Headers headers;
  // The publisher's verified identity; empty if anonymous.
  std::string_view sender;
  // Subscribing from here gives the messages after this one.
  Position position;
};

// Messages may have been missed. It is reported before any message that follows the hole.
struct Gap {
  // A topic, or a subscription's pattern if any of the topics it matches may be affected.
  std::string_view topic;
};

// Who is on a topic: a snapshot after each subscribe or reconnect, and then what changes.
struct PresenceChange {
  std::string_view topic;
  // Forget the members that you knew: `joined` lists them all.
  bool snapshot = false;
  std::vector<std::string_view> joined;
  std::vector<std::string_view> left;
};

// The callbacks of one subscription or channel instance. Any may be left empty.
struct Handlers {
  // For a channel instance: the messages of the topics that it streams.
  std::function<void(const Message&)> on_message;
  std::function<void(const Gap&)> on_gap;
  std::function<void(const PresenceChange&)> on_presence;
  // Channel instances only: what the instance transmits to this client.
  std::function<void(std::string_view data)> on_transmission;
  // The last call, if the broker refuses to restore it after a reconnect, a renewed token does not
  // grant it, or the client is dismissed for good. Unsubscribe, Leave and Close do not call it.
  std::function<void(const absl::Status&)> on_end;
  // Subscriptions only: the replay is over, and live messages follow. It is called after the
  // subscribe and after each reconnect, even if there was nothing to replay.
  std::function<void()> on_caught_up;
};

}  // namespace hawser::client

#endif  // HAWSER_CLIENT_EVENTS_H_
