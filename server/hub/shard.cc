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
  if (footprint != topic.charged) footprint_.Add(static_cast<int64_t>(footprint - topic.charged));
  if (topic.size_class == kDead) dead_footprint_.Subtract(static_cast<int64_t>(topic.charged));
  if (size_class == kDead) dead_footprint_.Add(static_cast<int64_t>(footprint));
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

void Shard::Expire(Time time) {
  for (auto next = topics_.begin(); next != topics_.end();) {
    Topic& topic = **next++;
    topic.history.DropOlderThan(time);
    if (!topic.in_use() && topic.history.empty() && topic.last_used < time) {
      Erase(topic);
    } else {
      Account(topic);
    }
  }
  Shrink(topics_);
}

void Shard::ForEach(absl::FunctionRef<void(const Topic&)> visit) {
  for (const auto& topic : topics_) visit(*topic);
}

void Shard::Erase(Topic& topic) {
  footprint_.Subtract(static_cast<int64_t>(topic.charged));
  if (topic.size_class == kDead) dead_footprint_.Subtract(static_cast<int64_t>(topic.charged));
  by_size_[topic.size_class].erase(topic.place);
  topics_.erase(topics_.find(topic.name));
  topic_count.Subtract();
  UpdateLargest(largest_.Get());
}

void Shard::UpdateLargest(int at_most) {
  while (at_most > 0 && by_size_[at_most].empty()) --at_most;
  if (at_most != largest_.Get()) largest_.Set(static_cast<uint8_t>(at_most));
}

}  // namespace hawser
