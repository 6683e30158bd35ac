#include "server/log/redis/busy_topics.h"

#include <algorithm>
#include <vector>

#include "base/units.h"

namespace hawser::redis {
namespace {

// A topic may lead by its messages or by its bytes.
double WeightOf(const Traffic& traffic) { return traffic.bytes_in + 256 * traffic.messages_in; }

}  // namespace

void BusyTopics::Add(std::string_view topic, Position head, size_t messages, size_t bytes,
                     Time now) {
  const MutexLock lock(mu_);
  auto found = topics_.find(topic);
  if (found == topics_.end()) {
    // Among many topics only a sample gets in, by weight, in which a busy one soon is.
    constexpr double kWeightOfSample = 16 * kKiB;
    unlisted_ += WeightOf({static_cast<double>(messages), static_cast<double>(bytes)});
    if (topics_.size() >= kCapacity / 2 && unlisted_ < kWeightOfSample) return;
    unlisted_ = 0;
    if (topics_.size() == kCapacity) ForgetQuieterHalf(now);
    found = topics_.try_emplace(topic).first;
  }
  Entry& entry = found->second;
  entry.head = head;
  entry.meter.AddIn(now, messages, bytes);
}

void BusyTopics::ForgetQuieterHalf(Time now) {
  std::vector<std::pair<double, decltype(topics_)::iterator>> all;
  all.reserve(topics_.size());
  for (auto topic = topics_.begin(); topic != topics_.end(); ++topic) {
    all.emplace_back(WeightOf(topic->second.meter.Read(now)), topic);
  }
  const auto middle = all.begin() + std::ssize(all) / 2;
  std::ranges::nth_element(all, middle, {}, [](const auto& each) { return each.first; });
  for (auto quiet = all.begin(); quiet != middle; ++quiet) topics_.erase(quiet->second);
}

StringMap<MessageLog::BusyTopic> BusyTopics::Read(Time now) const {
  StringMap<MessageLog::BusyTopic> busy;
  const MutexLock lock(mu_);
  for (const auto& [name, entry] : topics_) {
    const Traffic traffic = entry.meter.Read(now);
    if (traffic.messages_in > 0) busy[name] = {entry.head, traffic};
  }
  return busy;
}

}  // namespace hawser::redis
