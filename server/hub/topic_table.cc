#include "server/hub/topic_table.h"

#include <algorithm>

namespace hawser {

TopicTable::TopicTable(size_t history_size, size_t retain_size)
    : history_size_(history_size), retain_size_(retain_size) {
  for (size_t i = 0; i < kShards; ++i) shards_[i] = std::make_unique<Shard>(totals_, largest_[i]);
}

bool TopicTable::EvictSome() {
  // Dead topics, which have no reader and no message, go before any message does. But they keep a
  // small part of the budget, or on a busy broker a quiet topic would have a Gap each time that its
  // subscriber reconnects.
  if (std::cmp_greater(totals_.dead_footprint.Get(), history_size_ / 16)) {
    Shard& shard = *shards_[next_to_bury_++ % kShards];
    const MutexLock lock(shard.mu);
    if (shard.EvictDead()) evictions_.Add();
    return true;
  }
  const auto* largest = std::max_element(
      largest_.begin(), largest_.end(),
      [](const Cell<uint8_t>& a, const Cell<uint8_t>& b) { return a.Get() < b.Get(); });
  if (largest->Get() == 0) return false;
  Shard& shard = *shards_[largest - largest_.begin()];
  const MutexLock lock(shard.mu);
  shard.Evict();
  evictions_.Add();
  return true;
}

void TopicTable::EvictRetained() {
  Shard& shard = **std::ranges::min_element(
      shards_, {}, [](const auto& each) { return each->oldest_retained.Get(); });
  const MutexLock lock(shard.mu);
  shard.EvictRetained();
  retained_evictions_.Add();
}

void TopicTable::ExpireNextShard(Time now, Duration ttl) {
  Shard& shard = *shards_[next_to_expire_++ % kShards];
  const MutexLock lock(shard.mu);
  shard.Expire(now, ttl);
}

void TopicTable::AwaitLockHolders() {
  for (const auto& shard : shards_) {
    const MutexLock wait(shard->mu);
  }
}

void TopicTable::ForEach(absl::FunctionRef<void(const Topic&)> visit) {
  for (const auto& shard : shards_) {
    const MutexLock lock(shard->mu);
    shard->ForEach(visit);
  }
}

HubStats TopicTable::Read() const {
  HubStats stats{.history_bytes = totals_.footprint.Get(),
                 .evictions = evictions_.Get(),
                 .retained_bytes = totals_.retained_footprint.Get(),
                 .retained_evictions = retained_evictions_.Get()};
  for (const auto& shard : shards_) {
    stats.topics += shard->topic_count.Get();
    stats.published += shard->published.Get();
    stats.published_bytes += shard->published_bytes.Get();
  }
  return stats;
}

}  // namespace hawser
