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

Hub::Hub(const Options& options, Backlog& backlog)
    : options_(options), backlog_(backlog), topics_(options.history_size) {}

Position Hub::Publish(std::span<const Publication> publications, std::string_view sender, Time now,
                      Wakeups& wakeups) {
  Shard& shard = topics_.ShardOf(publications.front().topic);
  Position first;
  {
    const MutexLock lock(shard.mu);
    Topic& topic = shard.FindOrCreate(publications.front().topic);
    topic.history.PrepareToAppend();
    first = {topic.epoch, topic.history.head() + 1};
    shard.published.Add(publications.size());
    shard.published_bytes.Add(
        fan_out_.Append(topic, topic.epoch, publications, sender, now, wakeups));
    shard.Account(topic);
  }
  topics_.Trim();
  return first;
}

absl::StatusOr<bool> Hub::AddReader(std::string_view name, Outbox& outbox, bool has_patterns,
                                    const Start& start, Confirm confirm, Wakeups& wakeups) {
  Shard& shard = topics_.ShardOf(name);
  const MutexLock lock(shard.mu);
  Topic& topic = shard.FindOrCreate(name);
  topic.last_used = options_.now();
  topic.history.DropOlderThan(topic.last_used - options_.history_ttl);
  shard.Account(topic);

  const uint64_t head = topic.history.head();
  const auto reader = topic.readers.find(&outbox);
  if (!std::holds_alternative<FromNow>(start) &&
      (reader != topic.readers.end() || (has_patterns && patterns_.Matches(topic, outbox)))) {
    return Error(Code::kFailedPrecondition,
                 "topic {} already flows on this connection, so it cannot be rewound; use since "
                 "and last before other subscriptions that match it",
                 Quoted(name));
  }
  if (reader != topic.readers.end()) {
    confirm(topic.After(std::min(reader->second, head)), head);
    return reader->second != Topic::kLive;
  }

  const auto [after, gap] = topic.Resolve(start);
  if (std::holds_alternative<Position>(start)) resumes_.Add();
  confirm(topic.After(after), head);
  if (gap) fan_out_.SendGap(topic, after, outbox, wakeups);
  topic.readers.emplace(&outbox, after == head ? Topic::kLive : after);
  shard.Account(topic);
  return after != head;
}

void Hub::RemoveReader(std::string_view name, Outbox& outbox, Wakeups& wakeups) {
  Shard& shard = topics_.ShardOf(name);
  const MutexLock lock(shard.mu);
  Topic& topic = *shard.Find(name);
  // A pattern carries on from the head, past whatever had not been replayed yet.
  if (topic.readers.extract(&outbox).mapped() != Topic::kLive && patterns_.Matches(topic, outbox)) {
    fan_out_.SendGap(topic, topic.history.head(), outbox, wakeups);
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
  if (cursor < topic.history.forgotten()) {
    mirror_.Recall(topic, outbox);
    room -= std::min(room, kRecallSize);
    return true;
  }
  if (topic.pin != nullptr) topic.pin->awaiting.erase(&outbox);
  const Time now = options_.now();
  while (room > 0 && cursor < topic.history.head()) {
    Run run = topic.history.After(cursor);
    run.published = now;  // A replay is not late for being old.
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
