#ifndef HAWSER_SERVER_CHANNEL_REMOTE_TARGET_H_
#define HAWSER_SERVER_CHANNEL_REMOTE_TARGET_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/socket.h"

namespace hawser {

// Where an option says that a backend is.
struct BackendTarget {
  // One place that calls can go.
  struct Address {
    auto operator<=>(const Address& other) const = default;

    std::string uri;        // As gRPC dials it, with no name left to resolve.
    std::string authority;  // HOST:PORT as it was given, which a certificate must name.
  };

  // Reads unix:PATH, or HOST:PORT or several with commas between, perhaps after tls://.
  static absl::StatusOr<BackendTarget> Parse(const std::string& text);

  // True if Resolve may block, and may give other addresses next time.
  bool has_names() const;
  // Fails if no host resolves.
  absl::StatusOr<std::vector<Address>> Resolve() const;

  bool tls = false;
  std::string unix_socket;
  std::vector<Endpoint> hosts;
};

// One value of --channel-backend.
struct ChannelTarget {
  static absl::StatusOr<ChannelTarget> Parse(const std::string& setting);

  std::string channel;
  BackendTarget target;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_CHANNEL_REMOTE_TARGET_H_
