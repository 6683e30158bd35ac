#include "test/soak/redis_server.h"

#include <cstdio>
#include <fstream>
#include <random>
#include <set>
#include <thread>

#include "base/clock.h"
#include "base/status.h"

namespace hawser::soak {
namespace {

// Below the ports that the kernel hands out, so that it stays free while its server is down. A node
// of a Redis Cluster takes a second one.
int PortForRedis() {
  static std::set<int> taken;
  const auto is_free = [](int port) { return Endpoint{"127.0.0.1", port}.Listen().ok(); };
  for (std::random_device random;;) {
    const int port = 11'000 + static_cast<int>(random() % 10'000);
    if (is_free(port) && is_free(port + 10'000) && taken.insert(port).second) return port;
  }
}

}  // namespace

RedisServer::RedisServer()
    : port_(PortForRedis()),
      folder_(std::filesystem::temp_directory_path() /
              fmt::format("hawser-redis-{}-{}", getpid(), port_)) {}

RedisServer::~RedisServer() { Wipe(); }

absl::Status RedisServer::Start(std::string_view settings, bool as_sentinel) {
  Kill();
  std::filesystem::create_directories(folder_);
  const std::filesystem::path file = folder_ / "redis.conf";
  std::ofstream(file) << fmt::format(
      "bind 127.0.0.1\nport {}\ndir {}\nlogfile /dev/null\nsave ''\nrepl-diskless-sync-delay 0\n{}",
      port_, folder_.string(), settings);
  process_.emplace("redis-server " + file.string() + (as_sentinel ? " --sentinel" : ""));
  return Await("ping", "PONG");
}

void RedisServer::Wipe() {
  Kill();
  std::error_code ignored;  // A child of the server may still be writing.
  std::filesystem::remove_all(folder_, ignored);
}

std::string RedisServer::Ask(std::string_view command) const {
  std::FILE* output = popen(fmt::format("redis-cli -p {} {} 2>&1", port_, command).c_str(), "r");
  std::string answer(16 * 1024, '\0');
  answer.resize(std::fread(answer.data(), 1, answer.size(), output));
  pclose(output);
  return answer;
}

absl::Status RedisServer::Await(std::string_view command, std::string_view text) const {
  std::string answer;
  for (const Time deadline = Clock::now() + std::chrono::seconds(60); Clock::now() < deadline;) {
    answer = Ask(command);
    if (answer.contains(text)) return absl::OkStatus();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  return Error(Code::kDeadlineExceeded, "{} on port {} never said {}, but {}", command, port_, text,
               answer);
}

}  // namespace hawser::soak
