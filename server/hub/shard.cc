#include "server/hub/shard.h"

#include <algorithm>
#include <bit>

namespace hawser {
namespace {

constexpr size_t kEvictionSize = 4096;
constexpr int kDead = 1;

int SizeClass(const Topic& topic, size_t size) {
  if (size == 0) return 0;
  if (topic.history.empty() && !topic.in_use()) return kDead;
  const int width = static_cast<int>(std::bit_width(size));
  return 2 * width + static_cast<int>((size >> (width - 2)) & 1);
}

int64_t FootprintOf(const Topic::Retained& retained) {
  constexpr size_t kHeaders = 64;  // Of its node, and of the message's allocation.
  return static_cast<int64_t>(Topic::kOverhead + retained.topic->name.size() + sizeof(retained) +
                              kHeaders + retained.message.bytes.size());
}

}  // namespace

Topic* Shard::Find(std::string_view name) {
  const auto found = topics_.find(name);
  return found == topics_.end() ? nullptr : found->get();
}

Topic& Shard::FindOrCreate(std::string_view name) {
  if (Topic* topic = Find(name)) return *topic;
  // JavaScript's numbers are exact below 2^53.
  const auto epoch = absl::Uniform<uint64_t>(random_, 1, uint64_t{1} << 53);
  std::unique_ptr<Topic> created(new Topic{.name = std::string(name), .epoch = epoch});
  Topic& topic = *created;
  topic.place = by_size_[0].insert(by_size_[0].end(), &topic);
  topics_.insert(std::move(created));
  topic_count.Add();
  return topic;
}

void Shard::Account(Topic& topic) {
  const size_t footprint = topic.footprint();
  const int size_class = SizeClass(topic, footprint);
  if (footprint != topic.charged)
    totals_.footprint.Add(static_cast<int64_t>(footprint - topic.charged));
  if (topic.size_class == kDead)
    totals_.dead_footprint.Subtract(static_cast<int64_t>(topic.charged));
  if (size_class == kDead) totals_.dead_footprint.Add(static_cast<int64_t>(footprint));
  topic.charged = footprint;
  if (size_class == topic.size_class) return;
  by_size_[size_class].splice(by_size_[size_class].end(), by_size_[topic.size_class], topic.place);
  topic.size_class = size_class;
  UpdateLargest(std::max<int>(size_class, largest_.Get()));
}

void Shard::Evict() {
  if (largest_.Get() == 0) return;
  Topic& topic = *by_size_[largest_.Get()].front();
  if (topic.size_class == kDead) return Erase(topic);
  if (topic.history.empty()) {
    topic.ForgetMatches();
  } else {
    // More than one run, or a topic on the edge of its class would cross it with every message.
    topic.history.DropAtLeast(std::min(topic.history.footprint() / 3, kEvictionSize));
  }
  Account(topic);
}

bool Shard::EvictDead() {
  if (by_size_[kDead].empty()) return false;
  Erase(*by_size_[kDead].front());
  return true;
}

void Shard::Retain(Topic& topic, uint64_t stamp_before_run, Time until) {
  Release(topic);
  const Run& run = topic.history.newest();
  Run message = run.After(run.last() - 1);
  // It must not keep its neighbours' bytes alive.
  if (run.count > 1) message.bytes = Bytes::Copy(message.bytes.view());
  const uint64_t stamp_before = run.count > 1 ? run.mark.stamp : stamp_before_run;
  topic.retained =
      retained_.insert(retained_.end(), {&topic, std::move(message), stamp_before, until});
  totals_.retained_footprint.Add(FootprintOf(retained_.back()));
  NoteOldestRetained();
}

void Shard::Release(Topic& topic) {
  if (!topic.retained) return;
  totals_.retained_footprint.Subtract(FootprintOf(**topic.retained));
  retained_.erase(*std::exchange(topic.retained, std::nullopt));
  NoteOldestRetained();
}

void Shard::EvictRetained() {
  if (retained_.empty()) return;
  Topic& topic = *retained_.front().topic;
  Release(topic);
  Account(topic);
}

void Shard::NoteOldestRetained() {
  oldest_retained.Set(retained_.empty() ? Time::max() : retained_.front().message.published);
}

void Shard::Expire(Time now, Duration ttl) {
  for (auto next = topics_.begin(); next != topics_.end();) {
    Topic& topic = **next++;
    Expire(topic, now, ttl);
    if (!topic.in_use() && topic.history.empty() && topic.last_used < now - ttl) Erase(topic);
  }
  Shrink(topics_);
}

void Shard::Expire(Topic& topic, Time now, Duration ttl) {
  topic.history.DropOlderThan(now - ttl);
  if (topic.retained && (*topic.retained)->until < now) Release(topic);
  Account(topic);
}

void Shard::ForEach(absl::FunctionRef<void(const Topic&)> visit) {
  for (const auto& topic : topics_) visit(*topic);
}

void Shard::Erase(Topic& topic) {
  totals_.footprint.Subtract(static_cast<int64_t>(topic.charged));
  if (topic.size_class == kDead)
    totals_.dead_footprint.Subtract(static_cast<int64_t>(topic.charged));
  by_size_[topic.size_class].erase(topic.place);
  if (topic.history.head() > 0 && names.Remove(topic)) {
    totals_.graves.Bury(topic.name, topic.history.head_stamp());
  }
  topics_.erase(topics_.find(topic.name));
  topic_count.Subtract();
  UpdateLargest(largest_.Get());
}

void Shard::UpdateLargest(int at_most) {
  while (at_most > 0 && by_size_[at_most].empty()) --at_most;
  if (at_most != largest_.Get()) largest_.Set(static_cast<uint8_t>(at_most));
}

}  // namespace hawser
