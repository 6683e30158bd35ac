// The hub as a copy of topics that are numbered elsewhere.
#include <vector>

#include "server/hub/hub.h"
#include "server/outbox/events.h"

namespace hawser {

void Hub::Pin(std::string_view name) {
  Shard& shard = ShardOf(name);
  const MutexLock lock(shard.mu);
  Topic& topic = shard.FindOrCreate(name);
  topic.pinned = true;
  shard.Account(topic);
}

void Hub::Unpin(std::string_view name) {
  {
    Shard& shard = ShardOf(name);
    const MutexLock lock(shard.mu);
    Topic& topic = *shard.Find(name);
    topic.pinned = false;
    topic.last_used = options_.now();
    shard.Account(topic);
  }
  Trim();
}

bool Hub::AnyPatternMatches(std::string_view name) {
  bool matches = false;
  const ReaderLock lock(patterns_mu_);
  patterns_.Match(name, [&](Outbox* /*outbox*/) { matches = true; });
  return matches;
}

Hub::Extent Hub::ExtentOf(std::string_view name) {
  Shard& shard = ShardOf(name);
  const MutexLock lock(shard.mu);
  const Topic& topic = *shard.Find(name);
  return {topic.epoch, topic.history.forgotten(), topic.history.head()};
}

void Hub::Restart(std::string_view name, Position head, bool is_gap, Wakeups& wakeups) {
  Shard& shard = ShardOf(name);
  const MutexLock lock(shard.mu);
  Topic& topic = *shard.Find(name);
  Restart(topic, head, is_gap, wakeups);
  shard.Account(topic);
}

void Hub::Restart(Topic& topic, Position head, bool is_gap, Wakeups& wakeups) {
  topic.epoch = head.epoch;
  topic.history.Restart(head.offset);
  for (auto& [outbox, cursor] : topic.readers) {
    cursor = Topic::kLive;
    SendGap(topic, head.offset, *outbox, wakeups);
  }
  for (Outbox* outbox : Matches(topic)) {
    if (is_gap && !topic.readers.contains(outbox)) SendGap(topic, head.offset, *outbox, wakeups);
  }
}

void Hub::Mirror(std::span<const Publication> publications, std::string_view sender, Position first,
                 bool hole_is_gap, Wakeups& wakeups) {
  const std::string_view name = publications.front().topic;
  {
    Shard& shard = ShardOf(name);
    const MutexLock lock(shard.mu);
    if (shard.Find(name) == nullptr && !AnyPatternMatches(name)) return;
    Topic& topic = shard.FindOrCreate(name);
    hole_is_gap |= first.epoch != topic.epoch && topic.history.head() > 0;
    if (first != Position{topic.epoch, topic.history.head() + 1}) {
      Restart(topic, {first.epoch, first.offset - 1}, hole_is_gap, wakeups);
    }
    Append(topic, publications, sender, options_.now(), wakeups);
    shard.Account(topic);
  }
  Trim();
}

void Hub::MirrorOlder(std::span<const Publication> publications, std::string_view sender,
                      Position first, Time published) {
  {
    Shard& shard = ShardOf(publications.front().topic);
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
  Trim();
}

void Hub::ReportGap(std::string_view pattern) {
  Wakeups wakeups;
  const ReaderLock lock(patterns_mu_);
  patterns_.ForEachUnder(pattern, [&](Outbox* outbox) {
    gaps_.Add();
    outbox->Send(events::Gap(pattern, std::nullopt), wakeups);
  });
}

}  // namespace hawser
