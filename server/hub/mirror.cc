#include "server/hub/mirror.h"

#include <vector>

namespace hawser {

void Mirror::Pin(std::string_view name) {
  Shard& shard = topics_.ShardOf(name);
  const MutexLock lock(shard.mu);
  Topic& topic = shard.FindOrCreate(name);
  topic.pinned = true;
  shard.Account(topic);
}

void Mirror::Unpin(std::string_view name) {
  {
    Shard& shard = topics_.ShardOf(name);
    const MutexLock lock(shard.mu);
    Topic& topic = *shard.Find(name);
    topic.pinned = false;
    topic.last_used = now_();
    shard.Account(topic);
  }
  topics_.Trim();
}

Mirror::Extent Mirror::ExtentOf(std::string_view name) {
  Shard& shard = topics_.ShardOf(name);
  const MutexLock lock(shard.mu);
  const Topic& topic = *shard.Find(name);
  return {topic.epoch, topic.history.forgotten(), topic.history.head()};
}

void Mirror::Restart(std::string_view name, Position head, bool is_gap, Wakeups& wakeups) {
  Shard& shard = topics_.ShardOf(name);
  const MutexLock lock(shard.mu);
  Topic& topic = *shard.Find(name);
  Restart(topic, head, is_gap, wakeups);
  shard.Account(topic);
}

void Mirror::Restart(Topic& topic, Position head, bool is_gap, Wakeups& wakeups) {
  topic.epoch = head.epoch;
  topic.history.Restart(head.offset);
  for (auto& [outbox, cursor] : topic.readers) {
    cursor = Topic::kLive;
    fan_out_.SendGap(topic, head.offset, *outbox, wakeups);
  }
  for (Outbox* outbox : patterns_.Matching(topic)) {
    if (is_gap && !topic.readers.contains(outbox))
      fan_out_.SendGap(topic, head.offset, *outbox, wakeups);
  }
}

void Mirror::Append(std::span<const Publication> publications, std::string_view sender,
                    Position first, bool hole_is_gap, Wakeups& wakeups) {
  const std::string_view name = publications.front().topic;
  {
    Shard& shard = topics_.ShardOf(name);
    const MutexLock lock(shard.mu);
    if (shard.Find(name) == nullptr && !AnyPatternMatches(name)) return;
    Topic& topic = shard.FindOrCreate(name);
    hole_is_gap |= first.epoch != topic.epoch && topic.history.head() > 0;
    if (first != Position{topic.epoch, topic.history.head() + 1}) {
      Restart(topic, {first.epoch, first.offset - 1}, hole_is_gap, wakeups);
    }
    fan_out_.Append(topic, publications, sender, now_(), wakeups);
    shard.Account(topic);
  }
  topics_.Trim();
}

void Mirror::Prepend(std::span<const Publication> publications, std::string_view sender,
                     Position first, Time published) {
  {
    Shard& shard = topics_.ShardOf(publications.front().topic);
    const MutexLock lock(shard.mu);
    Topic& topic = *shard.Find(publications.front().topic);
    const uint64_t forgotten = topic.history.forgotten();
    if (first.epoch != topic.epoch || first.offset > forgotten ||
        first.offset + publications.size() <= forgotten)
      return;
    std::vector<Run> runs;
    for (auto rest = publications.first(forgotten + 1 - first.offset); !rest.empty();) {
      const Run& run = runs.emplace_back(Run::Encode(rest, first, sender, published));
      rest = rest.subspan(run.count);
      first.offset += run.count;
    }
    for (; !runs.empty(); runs.pop_back()) topic.history.Prepend(std::move(runs.back()));
    shard.Account(topic);
  }
  topics_.Trim();
}

void Mirror::ReportGap(std::string_view pattern) {
  Wakeups wakeups;
  patterns_.ForEachWith(pattern,
                        [&](Outbox* outbox) { fan_out_.SendGap(pattern, *outbox, wakeups); });
}

}  // namespace hawser
