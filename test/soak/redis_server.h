#ifndef HAWSER_TEST_SOAK_REDIS_SERVER_H_
#define HAWSER_TEST_SOAK_REDIS_SERVER_H_

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "test/soak/process.h"

namespace hawser::soak {

// A real redis-server on loopback. It keeps its port and its folder from one start to the next.
class RedisServer {
 public:
  RedisServer();
  ~RedisServer();

  // Kills it first if it runs, and waits until it answers. `settings` are the lines of its
  // configuration file.
  absl::Status Start(std::string_view settings = "", bool as_sentinel = false);
  void Kill() { process_.reset(); }
  // Kills it, and deletes what it has stored.
  void Wipe();

  // What redis-cli prints for a command, which a shell reads.
  std::string Ask(std::string_view command) const;
  // Repeats a command until its answer has that text.
  absl::Status Await(std::string_view command, std::string_view text) const;

  int port() const { return port_; }
  std::string address() const { return "127.0.0.1:" + std::to_string(port_); }

 private:
  const int port_;
  const std::filesystem::path folder_;
  std::optional<Process> process_;
};

// With these, a server that is killed has written all that it acknowledged.
inline constexpr std::string_view kAppendOnly = "appendonly yes\nappendfsync no\n";

}  // namespace hawser::soak

#endif  // HAWSER_TEST_SOAK_REDIS_SERVER_H_
