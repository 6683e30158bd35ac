#ifndef HAWSER_CLIENT_OPTIONS_H_
#define HAWSER_CLIENT_OPTIONS_H_

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/clock.h"
#include "base/units.h"

namespace hawser::client {

// Paths of PEM files. They are read anew for each connection.
struct Tls {
  std::string ca_file;  // Whom to trust. Empty: the system's authorities.
  // For a broker that asks for a client certificate.
  std::string cert_file;
  std::string key_file;
  std::string server_name;  // What the broker's certificate must name. Empty: the address's host.
};

// Where a broker is, and what to tell it.
struct Endpoint {
  // HOST:PORT, or any other gRPC target.
  std::string address = "127.0.0.1:50051";
  // Sent with every connection, for the broker's connect hook. Values are printable ASCII, unless
  // the key ends in "-bin".
  std::vector<std::pair<std::string, std::string>> metadata;
  // Unset: plain text.
  std::optional<Tls> tls;
  // Gives a JWT. The client's thread calls it before each connection, and again before the token
  // expires. An error counts as a failed attempt.
  std::function<absl::StatusOr<std::string>()> token;
};

enum class State { kConnected, kReconnecting, kClosed };

struct Options {
  Endpoint endpoint;

  // How long one attempt waits for the broker's welcome.
  Duration connect_timeout = std::chrono::seconds(5);
  // The longest that a command waits for a reconnect before it fails as not sent, and that restores
  // are tried against a limit such as the command rate without any working.
  Duration offline_timeout = std::chrono::seconds(30);
  // How long Close waits for the answers to outstanding commands.
  Duration close_timeout = std::chrono::seconds(5);
  // The pause before reconnecting doubles from the first to the second, less up to half at random.
  Duration min_backoff = std::chrono::milliseconds(100);
  Duration max_backoff = std::chrono::seconds(10);

  // Callers wait while this many bytes of commands are unanswered.
  size_t max_unanswered_bytes = 8 * kMiB;

  // Called at each change. The first kConnected comes before Connect returns. `cause` says why the
  // connection was lost; it is OK for kConnected, and for the kClosed that Close brings about.
  std::function<void(State state, const absl::Status& cause)> on_state;
  // Called after the callbacks for each frame from the broker: the time to flush what they buffer.
  std::function<void()> on_frame_end;
};

}  // namespace hawser::client

#endif  // HAWSER_CLIENT_OPTIONS_H_
