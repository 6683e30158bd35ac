#include <array>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <optional>
#include <thread>

#include "base/clock.h"
#include "base/logging.h"
#include "base/status.h"
#include "test/client/broker_process.h"
#include "test/soak/deployment.h"
#include "test/soak/process.h"

namespace hawser::soak {
namespace {

using client::BrokerProcess;

// The sentinel's, except in a planned failover. It would take a restart, or a busy machine, for the
// primary's death, and the checker would know no cause for the new epochs.
constexpr Duration kPatience = std::chrono::minutes(10);

// Repeats a command until its answer has that text.
absl::Status AwaitAnswer(int port, std::string_view command, std::string_view text) {
  for (const Time deadline = Clock::now() + std::chrono::seconds(60); Clock::now() < deadline;) {
    std::FILE* output = popen(fmt::format("redis-cli -p {} {} 2>&1", port, command).c_str(), "r");
    std::string answer(16 * 1024, '\0');
    answer.resize(std::fread(answer.data(), 1, answer.size(), output));
    pclose(output);
    if (answer.find(text) != std::string::npos) return absl::OkStatus();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  return Error(Code::kDeadlineExceeded, "{} on port {} never said {}", command, port, text);
}

class RedisCluster : public Deployment {
 public:
  RedisCluster() {
    std::filesystem::create_directories(folder_);
    StartRedis(0);
    HAWSER_CHECK(StartReplica().ok());
    std::ofstream(folder_ / "sentinel.conf") << fmt::format(
        "bind 127.0.0.1\nport {}\nlogfile /dev/null\nsentinel monitor soak 127.0.0.1 {} 1\n"
        "sentinel down-after-milliseconds soak {}\nsentinel failover-timeout soak 1000\n",
        sentinel_port_, ports_[0], ToMilliseconds(kPatience));
    sentinel_.emplace("redis-server " + (folder_ / "sentinel.conf").string() + " --sentinel");
    HAWSER_CHECK(
        AwaitAnswer(sentinel_port_, "sentinel replicas soak", "master-link-status\nok").ok());
    for (auto& node : nodes_) node = StartNode();
  }

  ~RedisCluster() override {
    sentinel_.reset();
    for (auto& server : servers_) server.reset();
    std::filesystem::remove_all(folder_);
  }

  std::vector<std::string> addresses() const override {
    return {nodes_[0]->address(), nodes_[1]->address(), nodes_[2]->address()};
  }

  // Redis changes its replication id, and so the epochs, when it starts or is promoted, and again
  // when its first replica attaches. A pattern may hear of the outage as well.
  std::vector<Fault> faults() override {
    return {{.name = "node killed",
             .weight = 2,
             .inject = [this](Random& random) { return ReplaceNode(random() % 3); }},
            {.name = "Redis restarted empty",
             .history_losses = 2,
             .inject = [this](Random&) { return RestartEmpty(); }},
            {.name = "primary failed over", .history_losses = 2, .inject = [this](Random&) {
               return FailOver();
             }}};
  }

 private:
  std::unique_ptr<BrokerProcess> StartNode() const {
    return std::make_unique<BrokerProcess>(
        std::vector<std::string>{"--max-pending=1MiB", "--redis=redis://soak",
                                 fmt::format("--redis-sentinel=127.0.0.1:{}", sentinel_port_)});
  }

  void StartRedis(size_t which, const std::string& flags = "") {
    servers_[which].reset();
    std::filesystem::remove(folder_ / fmt::format("{}.rdb", which));
    servers_[which].emplace(
        fmt::format("redis-server --bind 127.0.0.1 --port {} --save  --dir {} --dbfilename {}.rdb "
                    "--logfile /dev/null "
                    "--repl-diskless-sync-delay 0{}",
                    ports_[which], folder_.string(), which, flags));
  }

  absl::Status StartReplica() {
    HAWSER_RETURN_IF_ERROR(AwaitAnswer(ports_[primary_], "role", "master"));
    StartRedis(1 - primary_, fmt::format(" --replicaof 127.0.0.1 {}", ports_[primary_]));
    return AwaitAnswer(ports_[1 - primary_], "info replication", "master_link_status:up");
  }

  absl::Status ReplaceNode(size_t which) {
    if (!nodes_[which]->running()) return absl::InternalError("a node had exited by itself");
    nodes_[which] = StartNode();
    return absl::OkStatus();
  }

  absl::Status RestartEmpty() {
    servers_[1 - primary_].reset();
    StartRedis(primary_);
    return StartReplica();
  }

  absl::Status FailOver() {
    HAWSER_RETURN_IF_ERROR(AwaitAnswer(sentinel_port_, "sentinel replicas soak", "flags\nslave\n"));
    servers_[std::exchange(primary_, 1 - primary_)].reset();
    HAWSER_RETURN_IF_ERROR(SetSentinelPatience(std::chrono::seconds(1)));
    HAWSER_RETURN_IF_ERROR(AwaitAnswer(sentinel_port_, "sentinel get-master-addr-by-name soak",
                                       std::to_string(ports_[primary_])));
    HAWSER_RETURN_IF_ERROR(SetSentinelPatience(kPatience));
    return StartReplica();
  }

  absl::Status SetSentinelPatience(Duration patience) const {
    return AwaitAnswer(
        sentinel_port_,
        fmt::format("sentinel set soak down-after-milliseconds {}", ToMilliseconds(patience)),
        "OK");
  }

  const std::array<int, 2> ports_ = {FreePort(), FreePort()};
  const int sentinel_port_ = FreePort();
  const std::filesystem::path folder_ =
      std::filesystem::temp_directory_path() / fmt::format("hawser-soak-{}", getpid());
  size_t primary_ = 0;
  std::array<std::optional<Process>, 2> servers_;
  std::optional<Process> sentinel_;
  std::array<std::unique_ptr<BrokerProcess>, 3> nodes_;
};

}  // namespace

std::unique_ptr<Deployment> StartRedisCluster() { return std::make_unique<RedisCluster>(); }

}  // namespace hawser::soak
