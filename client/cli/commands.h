#ifndef HAWSER_CLIENT_CLI_COMMANDS_H_
#define HAWSER_CLIENT_CLI_COMMANDS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/cli/console.h"
#include "client/options.h"
#include "proto/position.h"
#include "server/auth/token.h"

// The subcommands, each in the file of its name. main.cc fills in their options.
namespace hawser::cli {

using KeyValues = std::vector<std::pair<std::string, std::string>>;

struct PubOptions {
  std::string topic;
  std::optional<std::string> message;  // Unset: one message per line of standard input.
  KeyValues headers;
  std::optional<std::string> key;
  bool raw = false;
};

ExitCode Pub(const client::Endpoint& endpoint, const PubOptions& options);

struct SubOptions {
  std::vector<std::string> patterns;
  std::optional<uint32_t> last;
  std::optional<Since> since;
  std::optional<uint64_t> count;
  bool no_follow = false;
  bool presence = false;
  bool json = false;
};

// Reads how long ago, or a time in the form of RFC 3339.
absl::StatusOr<Since> ParseSince(std::string_view text);

ExitCode Sub(const client::Endpoint& endpoint, const SubOptions& options);

struct PresenceOptions {
  std::string topic;
  bool watch = false;
};

ExitCode ShowPresence(const client::Endpoint& endpoint, const PresenceOptions& options);

struct PerformOptions {
  std::string channel;
  std::string action;
  std::string data;
  KeyValues params;
  std::string traceparent;
  std::string key;
};

ExitCode Perform(const client::Endpoint& endpoint, const PerformOptions& options);

struct LoadOptions {
  uint32_t connections = 10;
  uint32_t subscribers = 0;
  uint32_t rate = 1'000;  // A second, over all connections.
  Duration duration = std::chrono::seconds(10);
  size_t size = 128;
  std::optional<std::string> data;  // Instead of `size` filler bytes.
  std::string topic = "load";
  std::string channel;  // If set, `action` is performed and nothing is published.
  std::string action;
  KeyValues params;
};

ExitCode Load(const client::Endpoint& endpoint, const LoadOptions& options);

struct TokenOptions {
  std::string secret_file;
  std::string private_key_file;
  Duration ttl = std::chrono::hours(1);
  Claims claims;
  bool inspect = false;
};

ExitCode MakeToken(const client::Endpoint& endpoint, const TokenOptions& options);
// `token --inspect`, for the endpoint's token or else the one on standard input.
ExitCode Inspect(const client::Endpoint& endpoint);

// The rest, in admin/, talk to the broker's admin listener.

struct StatsOptions {
  bool all = false;
  bool watch = false;
  bool json = false;
};

ExitCode Stats(const client::Endpoint& endpoint, const StatsOptions& options);

struct ListOptions {
  static constexpr uint32_t kDefaultLimit = 50;

  int order = 0;       // A value of the request's Order.
  std::string filter;  // An identity, or a pattern.
  std::optional<uint32_t> offset;
  std::optional<uint32_t> limit;
  bool json = false;
};

ExitCode Connections(const client::Endpoint& endpoint, const ListOptions& options);
ExitCode Topics(const client::Endpoint& endpoint, const ListOptions& options);
ExitCode Slow(const client::Endpoint& endpoint, const ListOptions& options);

struct DisconnectOptions {
  std::string id;
  std::string identity;
  std::string reason;
  bool reconnect = false;
};

ExitCode Disconnect(const client::Endpoint& endpoint, const DisconnectOptions& options);

struct BanOptions {
  std::optional<std::string> identity;  // Unset: list the bans.
  std::optional<Duration> duration;
  std::string reason;
  bool lift = false;
  ListOptions list;
};

ExitCode Ban(const client::Endpoint& endpoint, const BanOptions& options);
ExitCode ListBans(const client::Endpoint& endpoint, const ListOptions& options);

struct PoolOptions {
  std::optional<uint32_t> min;
  std::optional<uint32_t> max;
  bool all = false;
};

ExitCode Pool(const client::Endpoint& endpoint, const PoolOptions& options);

}  // namespace hawser::cli

#endif  // HAWSER_CLIENT_CLI_COMMANDS_H_
