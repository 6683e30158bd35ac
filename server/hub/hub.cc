#include "server/hub/hub.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "base/text.h"
#include "server/outbox/events.h"

namespace hawser {
namespace {

struct Beginning {
  uint64_t after = 0;
  bool gap = false;
};

Beginning Resolve(const Start& start, const Topic& topic) {
  const uint64_t head = topic.history.head();
  const uint64_t forgotten = topic.history.forgotten();
  if (const auto* last = std::get_if<Last>(&start)) {
    return {head - std::min<uint64_t>(last->count, head - forgotten)};
  }
  const auto* since = std::get_if<Position>(&start);
  if (since == nullptr) return {head};
  if (since->epoch != topic.epoch || since->offset < forgotten) return {forgotten, true};
  return {std::min(since->offset, head), since->offset > head};
}

}  // namespace

Hub::Hub(const Options& options, Gauge& backlog) : options_(options), backlog_(backlog) {
  for (size_t i = 0; i < kShards; ++i)
    shards_[i] = std::make_unique<Shard>(footprint_, dead_footprint_, largest_[i]);
}

Position Hub::Publish(std::span<const Publication> publications, std::string_view sender, Time now,
                      Wakeups& wakeups) {
  Shard& shard = ShardOf(publications.front().topic);
  Position first;
  {
    const MutexLock lock(shard.mu);
    Topic& topic = shard.FindOrCreate(publications.front().topic);
    topic.history.PrepareToAppend();
    first = {topic.epoch, topic.history.head() + 1};
    shard.published.Add(publications.size());
    shard.published_bytes.Add(Append(topic, publications, sender, now, wakeups));
    shard.Account(topic);
  }
  Trim();
  return first;
}

size_t Hub::Append(Topic& topic, std::span<const Publication> publications, std::string_view sender,
                   Time now, Wakeups& wakeups) {
  size_t size = 0;
  while (!publications.empty()) {
    Run run = Run::Encode(publications, {topic.epoch, topic.history.head() + 1}, sender, now);
    publications = publications.subspan(run.count);
    size += run.bytes.size();
    Deliver(topic, run, wakeups);
    topic.history.Append(std::move(run));
  }
  topic.last_used = now;
  return size;
}

void Hub::Anticipate(std::string_view topic) {
  Shard& shard = ShardOf(topic);
  const MutexLock lock(shard.mu);
  shard.Anticipate(topic);
}

void Hub::Deliver(Topic& topic, const Run& run, Wakeups& wakeups) {
  const Topic::Matches& matches = Matches(topic);
  topic.meter.AddIn(run.published, run.count, run.bytes.size());
  if (topic.readers.empty() && matches.empty()) return;
  const auto parcel =
      std::make_shared<const Parcel>(run.bytes, run.count, run.published, &backlog_);
  size_t receivers = 0;
  const auto push = [&](Outbox* outbox) {
    outbox->Push(parcel, wakeups);
    ++receivers;
  };
  for (const auto& [outbox, cursor] : topic.readers) {
    if (cursor == Topic::kLive) push(outbox);
  }
  for (Outbox* outbox : matches) {
    if (!topic.readers.contains(outbox)) push(outbox);
  }
  topic.meter.AddOut(run.published, receivers * run.count, receivers * run.bytes.size());
}

absl::StatusOr<bool> Hub::AddReader(std::string_view name, Outbox& outbox, bool has_patterns,
                                    const Start& start, Confirm confirm, Wakeups& wakeups) {
  Shard& shard = ShardOf(name);
  const MutexLock lock(shard.mu);
  Topic& topic = shard.FindOrCreate(name);
  topic.last_used = options_.now();
  topic.history.DropOlderThan(topic.last_used - options_.history_ttl);
  shard.Account(topic);

  const uint64_t head = topic.history.head();
  const auto reader = topic.readers.find(&outbox);
  if (!std::holds_alternative<FromNow>(start) &&
      (reader != topic.readers.end() || (has_patterns && IsMatch(topic, outbox)))) {
    return Error(Code::kFailedPrecondition,
                 "topic {} already flows on this connection, so it cannot be rewound; use since "
                 "and last before other subscriptions that match it",
                 Quoted(name));
  }
  if (reader != topic.readers.end()) {
    confirm({topic.epoch, std::min(reader->second, head)}, head);
    return reader->second != Topic::kLive;
  }

  const auto [after, gap] = Resolve(start, topic);
  if (std::holds_alternative<Position>(start)) resumes_.Add();
  confirm({topic.epoch, after}, head);
  if (gap) SendGap(topic, after, outbox, wakeups);
  topic.readers.emplace(&outbox, after == head ? Topic::kLive : after);
  shard.Account(topic);
  return after != head;
}

void Hub::RemoveReader(std::string_view name, Outbox& outbox, Wakeups& wakeups) {
  Shard& shard = ShardOf(name);
  const MutexLock lock(shard.mu);
  Topic& topic = *shard.Find(name);
  // A pattern carries on from the head, past whatever had not been replayed yet.
  if (topic.readers.extract(&outbox).mapped() != Topic::kLive && IsMatch(topic, outbox)) {
    SendGap(topic, topic.history.head(), outbox, wakeups);
  }
  Shrink(topic.readers);  // Fan-out walks the empty slots too.
  topic.last_used = options_.now();
  shard.Account(topic);
}

bool Hub::Replay(std::string_view name, Outbox& outbox, size_t& room, Wakeups& wakeups) {
  Shard& shard = ShardOf(name);
  const MutexLock lock(shard.mu);
  Topic& topic = *shard.Find(name);
  uint64_t& cursor = topic.readers.at(&outbox);
  if (cursor < topic.history.forgotten()) {
    cursor = topic.history.forgotten();
    SendGap(topic, cursor, outbox, wakeups);
  }
  const Time now = options_.now();
  while (room > 0 && cursor < topic.history.head()) {
    const Run run = topic.history.After(cursor);
    outbox.Push(std::make_shared<Parcel>(run.bytes, run.count, now, nullptr), wakeups);
    cursor = run.last();
    room -= std::min(room, run.bytes.size());
  }
  if (cursor == topic.history.head()) cursor = Topic::kLive;
  return cursor != Topic::kLive;
}

void Hub::SendGap(const Topic& topic, uint64_t offset, Outbox& outbox, Wakeups& wakeups) {
  gaps_.Add();
  outbox.Send(events::Gap(topic.name, Position{topic.epoch, offset}), wakeups);
}

void Hub::AddPattern(std::string_view pattern, Outbox& outbox, absl::FunctionRef<void()> confirm) {
  const MutexLock lock(patterns_mu_);
  if (patterns_.Insert(pattern, &outbox)) ++patterns_version_;
  confirm();
}

void Hub::RemovePatterns(std::span<const std::string_view> patterns, Outbox& outbox) {
  if (patterns.empty()) return;
  {
    const MutexLock lock(patterns_mu_);
    for (const std::string_view pattern : patterns) patterns_.Erase(pattern, &outbox);
    ++patterns_version_;
  }
  // A publisher that saw the old version still holds its shard's lock.
  for (const auto& shard : shards_) {
    const MutexLock wait_for_publisher(shard->mu);
  }
}

const Topic::Matches& Hub::Matches(Topic& topic) {
  Topic::Matches& matches = topic.matches;
  if (topic.matches_version == patterns_version_.load()) return matches;
  matches.clear();
  {
    const ReaderLock lock(patterns_mu_);
    topic.matches_version = patterns_version_.load();
    patterns_.Match(topic.name, [&](Outbox* outbox) { matches.push_back(outbox); });
  }
  std::sort(matches.begin(), matches.end());
  matches.erase(std::unique(matches.begin(), matches.end()), matches.end());
  matches.shrink_to_fit();
  return matches;
}

bool Hub::IsMatch(Topic& topic, Outbox& outbox) {
  const Topic::Matches& matches = Matches(topic);
  return std::binary_search(matches.begin(), matches.end(), &outbox);
}

void Hub::Trim() {
  while (std::cmp_greater(footprint_.Get(), options_.history_size)) {
    // Dead topics go before any message does. But they keep a small part of the budget, or on a
    // busy broker a quiet topic would have a Gap each time that its subscriber reconnects.
    if (std::cmp_greater(dead_footprint_.Get(), options_.history_size / 16)) {
      Shard& shard = *shards_[next_to_bury_++ % kShards];
      const MutexLock lock(shard.mu);
      if (shard.EvictDead()) evictions_.Add();
      continue;
    }
    const auto* largest = std::max_element(
        largest_.begin(), largest_.end(),
        [](const Cell<uint8_t>& a, const Cell<uint8_t>& b) { return a.Get() < b.Get(); });
    if (largest->Get() == 0) return;
    Shard& shard = *shards_[largest - largest_.begin()];
    const MutexLock lock(shard.mu);
    shard.Evict();
    evictions_.Add();
  }
}

void Hub::Sweep() {
  Shard& shard = *shards_[next_to_sweep_++ % kShards];
  const MutexLock lock(shard.mu);
  shard.Expire(options_.now() - options_.history_ttl);
}

Shard& Hub::ShardOf(std::string_view name) {
  // The high bits, because the shard's own table uses the low ones.
  return *shards_[(StringHash()(name) >> 48) % kShards];
}

void Hub::ForEachTopic(absl::FunctionRef<void(const Topic&)> visit) {
  for (const auto& shard : shards_) {
    const MutexLock lock(shard->mu);
    shard->ForEach(visit);
  }
}

HubStats Hub::Read() const {
  HubStats stats{.subscriptions = subscriptions_.Get(),
                 .history_bytes = footprint_.Get(),
                 .resumes = resumes_.Get(),
                 .gaps = gaps_.Get(),
                 .evictions = evictions_.Get()};
  for (const auto& shard : shards_) {
    stats.topics += shard->topic_count.Get();
    stats.published += shard->published.Get();
    stats.published_bytes += shard->published_bytes.Get();
  }
  return stats;
}

}  // namespace hawser
