#include "server/hub/hub.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "base/text.h"

namespace hawser {
namespace {

// What a replay that waits for the message log takes of its frame, so that a connection waits for
// only a few at once.
constexpr size_t kRecallSize = 256 * kKiB;

}  // namespace

Hub::Hub(Options options, Backlog& backlog)
    : options_(std::move(options)),
      backlog_(backlog),
      topics_(options_.history_size, options_.retain_size) {}

Position Hub::Publish(std::span<const Publication> publications, std::string_view sender, Time now,
                      Wakeups& wakeups) {
  Shard& shard = topics_.ShardOf(publications.front().topic);
  Position first;
  {
    const MutexLock lock(shard.mu);
    Topic& topic = shard.FindOrCreate(publications.front().topic);
    topic.history.PrepareToAppend();
    first = {topic.epoch, topic.history.head() + 1};
    if (first.offset == 1) shard.names.Add(topic);
    shard.published.Add(publications.size());
    const Duration retain_for = options_.retention.Of(topic.name);
    uint64_t stamp_before = 0;
    for (std::span rest = publications; !rest.empty();) {
      Run run = Run::Encode(rest, {topic.epoch, topic.history.head() + 1}, sender, now);
      rest = rest.subspan(run.count);
      shard.published_bytes.Add(run.bytes.size());
      if (retain_for > Duration()) stamp_before = topic.history.head_stamp();
      fan_out_.StampAndAppend(topic, std::move(run), wakeups);
    }
    if (options_.retention.IsClearedBy(publications.back())) {
      topic.cleared = topic.history.head();
      shard.Release(topic);
    } else if (retain_for > Duration()) {
      shard.Retain(topic, stamp_before, now + retain_for);
    }
    shard.Account(topic);
  }
  topics_.Trim();
  return first;
}

void Hub::Sweep() {
  topics_.ExpireNextShard(options_.now(), options_.history_ttl);
  // So that the cursor of a quiet pattern moves on too.
  if (patterns_.any_in_order()) frontier_.Pause([](const Marks& /*settled*/) {});
}

uint64_t Hub::StampBefore(Since since) const {
  using std::chrono::milliseconds;
  constexpr int64_t kLongestAgo = ToMilliseconds(std::chrono::years(20));
  const Duration unix_time = std::chrono::system_clock::now().time_since_epoch();
  const int64_t now = ToMilliseconds(unix_time);
  const milliseconds then(std::clamp(since.unix_milliseconds(), now - kLongestAgo, now + 1));
  return Frontier::StampAt(options_.now() - (unix_time - then)) - 1;
}

Topic::Beginning Hub::Resolve(const Topic& topic, const Start& start) const {
  const auto* since = std::get_if<Since>(&start);
  if (since != nullptr && topic.pin == nullptr) {
    const uint64_t stamp = StampBefore(*since);
    Topic::Beginning beginning = topic.BeginAfterStamp(stamp);
    // The topic may have been freed since then, and begun again.
    beginning.gap |= beginning.after == 0 && topics_.graves().NewestUnder(topic.name) > stamp;
    return beginning;
  }
  return topic.Resolve(start);
}

absl::StatusOr<bool> Hub::AddReader(std::string_view name, Outbox& outbox, HasPatterns has_patterns,
                                    const Start& start, Confirm confirm, Wakeups& wakeups) {
  Shard& shard = topics_.ShardOf(name);
  const MutexLock lock(shard.mu);
  Topic& topic = shard.FindOrCreate(name);
  topic.last_used = options_.now();
  shard.Expire(topic, topic.last_used, options_.history_ttl);

  const uint64_t head = topic.history.head();
  const auto reader = topic.readers.find(&outbox);
  if (!std::holds_alternative<FromNow>(start) &&
      (reader != topic.readers.end() ||
       (has_patterns != HasPatterns::kNone && patterns_.Matches(topic, outbox)))) {
    return Error(Code::kFailedPrecondition,
                 "topic {} already flows on this connection, so it cannot be rewound; use since "
                 "and last before other subscriptions that match it",
                 Quoted(name));
  }
  if (Topic::Bypass* bypass = topic.bypass();
      bypass && (reader == topic.readers.end() ? patterns_.Matches(topic, outbox)
                                               : topic.Bypasses(&outbox))) {
    confirm(bypass->last, bypass->last.offset);
    bypass->readers.insert(&outbox);
    topic.readers.emplace(&outbox, Topic::kLive);
    return false;
  }
  if (reader != topic.readers.end()) {
    confirm(topic.After(std::min(reader->second, head)), head);
    return reader->second != Topic::kLive;
  }

  const auto [after, gap] = Resolve(topic, start);
  if (std::holds_alternative<Position>(start)) resumes_.Add();
  confirm(topic.After(after), head);
  if (gap) fan_out_.SendGap(topic, after, outbox, wakeups);
  topic.readers.emplace(&outbox, after == head ? Topic::kLive : after);
  if (has_patterns == HasPatterns::kResumable) topic.stripes |= Frontier::StripeOf(&outbox);
  shard.Account(topic);
  return after != head;
}

void Hub::RemoveReader(std::string_view name, Outbox& outbox, Wakeups& wakeups) {
  Shard& shard = topics_.ShardOf(name);
  const MutexLock lock(shard.mu);
  Topic& topic = *shard.Find(name);
  // A pattern carries on from the newest message, past whatever the reader had yet to get.
  Topic::Bypass* const bypass = topic.bypass();
  const uint64_t head = topic.history.head();
  const uint64_t had = std::min(topic.readers.extract(&outbox).mapped(), head);
  const Position next = bypass != nullptr ? bypass->last : topic.After(head);
  const bool bypassed = bypass != nullptr && bypass->readers.erase(&outbox) > 0;
  if (!bypassed && had != next.offset && patterns_.Matches(topic, outbox)) {
    fan_out_.CountGap();
    outbox.Send(events::Gap{topic.name, next}, wakeups);
  }
  if (topic.pin != nullptr) topic.pin->awaiting.erase(&outbox);
  Shrink(topic.readers);  // Fan-out walks the empty slots too.
  topic.last_used = options_.now();
  shard.Account(topic);
}

bool Hub::Replay(std::string_view name, Outbox& outbox, size_t& room, Wakeups& wakeups) {
  Shard& shard = topics_.ShardOf(name);
  const MutexLock lock(shard.mu);
  Topic& topic = *shard.Find(name);
  uint64_t& cursor = topic.readers.at(&outbox);
  if (cursor < topic.floor()) {
    cursor = topic.floor();
    fan_out_.SendGap(topic, cursor, outbox, wakeups);
  }
  if (topic.pin != nullptr && cursor < topic.history.forgotten()) {
    mirror_.Recall(topic, outbox);
    room -= std::min(room, kRecallSize);
    return true;
  }
  if (topic.pin != nullptr) topic.pin->awaiting.erase(&outbox);
  const Time now = options_.now();
  while (room > 0 && cursor < topic.history.head()) {
    Run run = topic.RunAfter(cursor).Replayed(now);
    cursor = run.last();
    room -= std::min(room, run.bytes.size());
    outbox.Push(std::make_shared<Parcel>(std::move(run), backlog_, Parcel::kFree), wakeups);
  }
  if (cursor == topic.history.head()) cursor = Topic::kLive;
  return cursor != Topic::kLive;
}

void Hub::RemovePatterns(std::span<const std::string_view> patterns, Outbox& outbox) {
  if (patterns.empty()) return;
  patterns_.Remove(patterns, outbox);
  topics_.AwaitLockHolders();  // A publisher that saw the patterns still holds its shard's lock.
}

HubStats Hub::Read() const {
  HubStats stats = topics_.Read();
  stats.subscriptions = subscriptions_.Get();
  stats.resumes = resumes_.Get();
  stats.gaps = fan_out_.gaps();
  return stats;
}

}  // namespace hawser
