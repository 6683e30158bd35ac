#include <array>
#include <optional>

#include "base/clock.h"
#include "base/logging.h"
#include "base/status.h"
#include "test/soak/nodes.h"
#include "test/soak/redis_server.h"

namespace hawser::soak {
namespace {

// The sentinel's, except when the primary has been killed. It would take a restart, or a busy
// machine, for the primary's death, and the checker would know no cause for the new epochs.
constexpr Duration kPatience = std::chrono::minutes(10);

class OnSentinel : public Deployment {
 public:
  OnSentinel() {
    HAWSER_CHECK(RestartEmpty().ok() && StartSentinel().ok());
    nodes_.emplace(std::vector<std::string>{"--redis=redis://soak",
                                            "--redis-sentinel=" + sentinel_.address()});
  }

  std::vector<const client::BrokerProcess*> brokers() const override { return nodes_->brokers(); }

  // Redis changes its replication id when it starts or is promoted, and again when its first
  // replica attaches.
  std::vector<Fault> faults() override {
    return {nodes_->Killing(),
            {.name = "sentinel restarted", .inject = [this](Random&) { return StartSentinel(); }},
            {.name = "Redis restarted from disk",
             .forks = 2,
             .inject = [this](Random&) { return Restart(); }},
            {.name = "Redis restarted empty",
             .history_losses = 1,
             .forks = 1,
             .inject = [this](Random&) { return RestartEmpty(); }},
            {.name = "primary killed and failed over",
             .history_losses = 1,
             .forks = 2,
             .inject = [this](Random&) { return FailOver(); }}};
  }

 private:
  RedisServer& primary() { return servers_[primary_]; }
  RedisServer& replica() { return servers_[1 - primary_]; }

  absl::Status StartSentinel() {
    HAWSER_RETURN_IF_ERROR(sentinel_.Start(
        fmt::format("sentinel monitor soak 127.0.0.1 {} 1\nsentinel failover-timeout soak 1000\n"
                    "sentinel down-after-milliseconds soak {}\n",
                    primary().port(), ToMilliseconds(kPatience)),
        /*as_sentinel=*/true));
    return sentinel_.Await("sentinel replicas soak", "master-link-status\nok");
  }

  absl::Status StartReplica() {
    replica().Wipe();
    HAWSER_RETURN_IF_ERROR(
        replica().Start(fmt::format("{}replicaof 127.0.0.1 {}\n", kAppendOnly, primary().port())));
    HAWSER_RETURN_IF_ERROR(replica().Await("info replication", "master_link_status:up"));
    return replica().Await("info persistence", "aof_rewrite_in_progress:0");
  }

  absl::Status Restart() {
    replica().Kill();
    HAWSER_RETURN_IF_ERROR(primary().Start(kAppendOnly));
    return StartReplica();
  }

  absl::Status RestartEmpty() {
    primary().Wipe();
    return Restart();
  }

  absl::Status FailOver() {
    HAWSER_RETURN_IF_ERROR(sentinel_.Await("sentinel replicas soak", "flags\nslave\n"));
    primary().Kill();
    primary_ = 1 - primary_;
    HAWSER_RETURN_IF_ERROR(SetSentinelPatience(std::chrono::seconds(1)));
    HAWSER_RETURN_IF_ERROR(
        sentinel_.Await("sentinel get-master-addr-by-name soak", std::to_string(primary().port())));
    HAWSER_RETURN_IF_ERROR(SetSentinelPatience(kPatience));
    return StartReplica();
  }

  absl::Status SetSentinelPatience(Duration patience) const {
    return sentinel_.Await(
        fmt::format("sentinel set soak down-after-milliseconds {}", ToMilliseconds(patience)),
        "OK");
  }

  std::array<RedisServer, 2> servers_;
  size_t primary_ = 0;
  RedisServer sentinel_;
  std::optional<Nodes> nodes_;
};

}  // namespace

std::unique_ptr<Deployment> StartOnSentinel() { return std::make_unique<OnSentinel>(); }

}  // namespace hawser::soak
