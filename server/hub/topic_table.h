#ifndef HAWSER_SERVER_HUB_TOPIC_TABLE_H_
#define HAWSER_SERVER_HUB_TOPIC_TABLE_H_

#include <array>
#include <atomic>
#include <memory>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "metrics/snapshot.h"
#include "server/hub/shard.h"

namespace hawser {

// Every topic, spread over shards, and the one budget for their history. The hub owns it. Any
// thread may call it, but only ShardOf while it holds a shard's lock.
class TopicTable {
 public:
  static constexpr size_t kShards = 64;

  explicit TopicTable(size_t history_size);

  Shard& ShardOf(std::string_view name) {
    // The high bits, because the shard's own table uses the low ones.
    return *shards_[(StringHash()(name) >> 48) % kShards];
  }

  // Frees history until it is within its budget. To be called after anything that adds to it.
  void Trim() {
    while (std::cmp_greater(footprint_.Get(), history_size_) && EvictSome()) {
    }
  }
  // Frees what is older than `time` in one shard, a different one each call. For one thread alone.
  void ExpireNextShard(Time time);
  // Returns once every thread that held a shard's lock at the call has let go of it.
  void AwaitLockHolders();

  // Calls `visit` with the topic's shard locked.
  void ForEach(absl::FunctionRef<void(const Topic&)> visit);
  // Fills in what is counted by shard, and the budget's figures.
  HubStats Read() const;

 private:
  // Returns false if there is nothing left to free.
  bool EvictSome();

  const size_t history_size_;
  std::array<std::unique_ptr<Shard>, kShards> shards_;
  size_t next_to_expire_ = 0;
  std::atomic<size_t> next_to_bury_ = 0;

  alignas(64) std::array<Cell<uint8_t>, kShards> largest_;
  alignas(64) Gauge footprint_;
  Gauge dead_footprint_;
  Counter evictions_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_HUB_TOPIC_TABLE_H_
