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

// Every topic, spread over shards, and the budgets for their messages. The hub owns it. Any
// thread may call it, but only ShardOf while it holds a shard's lock.
class TopicTable {
 public:
  static constexpr size_t kShards = 64;

  TopicTable(size_t history_size, size_t retain_size);

  Shard& ShardOf(std::string_view name) {
    // The high bits, because the shard's own table uses the low ones.
    return *shards_[(StringHash()(name) >> 48) % kShards];
  }

  Shard& shard(size_t number) { return *shards_[number]; }
  const Graves& graves() const { return totals_.graves; }

  // Frees messages until they are within their budgets. To be called after anything that adds some.
  void Trim() {
    while (std::cmp_greater(totals_.retained_footprint.Get(), retain_size_)) EvictRetained();
    while (std::cmp_greater(totals_.footprint.Get(), history_size_) && EvictSome()) {
    }
  }
  // Frees what has expired in one shard, a different one each call. For one thread alone.
  void ExpireNextShard(Time now, Duration ttl);
  // Returns once every thread that held a shard's lock at the call has let go of it.
  void AwaitLockHolders();

  // Calls `visit` with the topic's shard locked.
  void ForEach(absl::FunctionRef<void(const Topic&)> visit);
  // Fills in what is counted by shard, and the budget's figures.
  HubStats Read() const;

 private:
  // Returns false if there is nothing left to free.
  bool EvictSome();
  void EvictRetained();

  const size_t history_size_;
  const size_t retain_size_;
  std::array<std::unique_ptr<Shard>, kShards> shards_;
  size_t next_to_expire_ = 0;
  std::atomic<size_t> next_to_bury_ = 0;

  alignas(64) std::array<Cell<uint8_t>, kShards> largest_;
  alignas(64) Shard::Totals totals_;
  Counter evictions_;
  Counter retained_evictions_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_HUB_TOPIC_TABLE_H_
