#include <algorithm>
#include <array>
#include <optional>

#include "absl/strings/ascii.h"
#include "base/logging.h"
#include "base/status.h"
#include "server/log/redis/layout/keys.h"
#include "test/soak/nodes.h"
#include "test/soak/redis_server.h"

namespace hawser::soak {
namespace {

using redis::kClusterPartitions;

constexpr size_t kShards = 3;
constexpr int kSlotsPerShard = 16384 / kShards + 1;

absl::Status Start(RedisServer& server) {
  return server.Start(fmt::format(
      "{}cluster-enabled yes\ncluster-node-timeout 3000\ncluster-require-full-coverage no\n"
      "cluster-allow-replica-migration no\ncluster-replica-validity-factor 0\n",
      kAppendOnly));
}

std::string IdOf(const RedisServer& server) {
  return std::string(absl::StripAsciiWhitespace(server.Ask("cluster myid")));
}

struct Shard {
  RedisServer& primary() { return servers[leader]; }
  RedisServer& replica() { return servers[1 - leader]; }

  std::array<RedisServer, 2> servers;
  size_t leader = 0;
};

class OnRedisCluster : public Deployment {
 public:
  OnRedisCluster() {
    HAWSER_CHECK(Create().ok());
    nodes_.emplace(std::vector<std::string>{"--redis=redis://" + shards_[0].primary().address()});
  }

  std::vector<const client::BrokerProcess*> brokers() const override { return nodes_->brokers(); }

  std::vector<Fault> faults() override {
    return {nodes_->Killing(),
            {.name = "a third of the partitions resharded",
             .forks = 1,
             .inject = [this](Random& random) { return Reshard(random); }},
            {.name = "a primary restarted from disk",
             .forks = 2,
             .inject = [this](Random& random) { return Restart(shards_[random() % kShards]); }},
            {.name = "a planned failover",
             .forks = 1,
             .inject = [this](Random&) { return FailOver(/*killed=*/false); }},
            {.name = "a primary killed and failed over",
             .history_losses = 1,
             .forks = 1,
             .inject = [this](Random&) { return FailOver(/*killed=*/true); }}};
  }

 private:
  absl::Status Create() {
    for (int i = 0; Shard& shard : shards_) {
      for (RedisServer& server : shard.servers) HAWSER_RETURN_IF_ERROR(Start(server));
      shard.primary().Ask(fmt::format("cluster set-config-epoch {}", i + 1));
      shard.primary().Ask(fmt::format("cluster addslotsrange {} {}", i * kSlotsPerShard,
                                      std::min((i + 1) * kSlotsPerShard, 16384) - 1));
      ++i;
    }
    for (Shard& shard : shards_) {
      for (const RedisServer& server : shard.servers) {
        shards_[0].primary().Ask(fmt::format("cluster meet 127.0.0.1 {}", server.port()));
      }
    }
    for (Shard& shard : shards_) {
      HAWSER_RETURN_IF_ERROR(
          shard.replica().Await("cluster replicate " + IdOf(shard.primary()), "OK"));
    }
    for (Shard& shard : shards_) HAWSER_RETURN_IF_ERROR(AwaitWhole(shard));
    return absl::OkStatus();
  }

  // Until the shard works, and all the others know who is what in it.
  absl::Status AwaitWhole(Shard& shard) {
    HAWSER_RETURN_IF_ERROR(shard.replica().Await("info replication", "master_link_status:up"));
    HAWSER_RETURN_IF_ERROR(shard.replica().Await("info persistence", "aof_rewrite_in_progress:0"));
    HAWSER_RETURN_IF_ERROR(shard.primary().Await("cluster info", "cluster_state:ok"));
    const std::string question = "cluster replicas " + IdOf(shard.primary());
    for (Shard& other : shards_) {
      HAWSER_RETURN_IF_ERROR(other.primary().Await(question, shard.replica().address()));
    }
    return absl::OkStatus();
  }

  // The replica is away meanwhile, so that it cannot take over.
  absl::Status Restart(Shard& shard) {
    shard.replica().Kill();
    HAWSER_RETURN_IF_ERROR(Start(shard.primary()));
    HAWSER_RETURN_IF_ERROR(Start(shard.replica()));
    return AwaitWhole(shard);
  }

  // The shards take turns, because Redis allows few elections in a row for one.
  absl::Status FailOver(bool killed) {
    Shard& shard = shards_[failovers_++ % kShards];
    shard.leader = 1 - shard.leader;
    if (killed) {
      shard.replica().Kill();
    } else {
      HAWSER_RETURN_IF_ERROR(shard.primary().Await("cluster failover", "OK"));
    }
    HAWSER_RETURN_IF_ERROR(shard.primary().Await("info replication", "role:master"));
    if (killed) HAWSER_RETURN_IF_ERROR(Start(shard.replica()));
    return AwaitWhole(shard);
  }

  absl::Status Reshard(Random& random) {
    for (size_t partition = random() % kShards; partition < kClusterPartitions;
         partition += kShards) {
      const size_t from = owners_[partition];
      const size_t to = owners_[partition] = (from + 1 + random() % (kShards - 1)) % kShards;
      HAWSER_RETURN_IF_ERROR(Move(partition, shards_[from].primary(), shards_[to].primary()));
    }
    return absl::OkStatus();
  }

  // A key at a time, so that the partition is in two places for a while.
  absl::Status Move(size_t partition, const RedisServer& source, const RedisServer& target) {
    const std::string set = fmt::format("cluster setslot {} ", redis::SlotOf(partition));
    HAWSER_RETURN_IF_ERROR(target.Await(set + "importing " + IdOf(source), "OK"));
    HAWSER_RETURN_IF_ERROR(source.Await(set + "migrating " + IdOf(target), "OK"));
    for (const std::string& key : redis::KeysOf("hawser", partition, kClusterPartitions)) {
      HAWSER_RETURN_IF_ERROR(source.Await(
          fmt::format("migrate 127.0.0.1 {} '{}' 0 30000 replace", target.port(), key), "OK"));
    }
    const std::string give = set + "node " + IdOf(target);
    HAWSER_RETURN_IF_ERROR(target.Await(give, "OK"));
    for (Shard& shard : shards_) HAWSER_RETURN_IF_ERROR(shard.primary().Await(give, "OK"));
    return absl::OkStatus();
  }

  std::array<Shard, kShards> shards_;
  std::array<size_t, kClusterPartitions> owners_ = {0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2};
  size_t failovers_ = 0;
  std::optional<Nodes> nodes_;
};

}  // namespace

std::unique_ptr<Deployment> StartOnRedisCluster() { return std::make_unique<OnRedisCluster>(); }

}  // namespace hawser::soak
