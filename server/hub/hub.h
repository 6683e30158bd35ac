#ifndef HAWSER_SERVER_HUB_HUB_H_
#define HAWSER_SERVER_HUB_HUB_H_

#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/clock.h"
#include "metrics/snapshot.h"
#include "proto/position.h"
#include "server/codec/retention.h"
#include "server/hub/fan_out.h"
#include "server/hub/mirror.h"
#include "server/hub/patterns.h"
#include "server/hub/topic_table.h"
#include "server/outbox/outbox.h"

namespace hawser {

// This broker's topics, with their history and their subscribers' outboxes. The message log feeds
// it, through Publish or through the Mirror, and connections subscribe through a Subscriber. It
// validates nothing, and knows no sockets. Any thread may call it.
//
// Lock order: the frontier's gate, a shard, the patterns or the frontier's stripes, an outbox.
class Hub {
 public:
  struct Options {
    size_t history_size = 0;
    Duration history_ttl{};
    Time (*now)() = &Clock::now;
    Retention retention;
    size_t retain_size = 0;
  };

  static constexpr size_t kShards = TopicTable::kShards;

  Hub(Options options, Backlog& backlog);

  // Numbers the publications and delivers them. Returns where the first one landed; the others
  // follow it. REQUIRES: at least one publication, and all of the same valid topic. If any
  // pattern is resumable, the caller shares the frontier's gate.
  Position Publish(std::span<const Publication> publications, std::string_view sender, Time now,
                   Wakeups& wakeups);

  // For messages that were numbered elsewhere.
  Mirror& mirror() { return mirror_; }
  Frontier& frontier() { return frontier_; }
  // Counts a Gap that a pattern's replay sends.
  void CountGap() { fan_out_.CountGap(); }

  // Frees what has expired in the next shard. One thread should call it a few times a second.
  void Sweep();

  HubStats Read() const;
  // Calls `visit` with the topic's shard locked.
  void ForEachTopic(absl::FunctionRef<void(const Topic&)> visit) { topics_.ForEach(visit); }

 private:
  friend class HubPast;
  friend class Subscriber;

  // Sends the event that must precede a subscription's messages, which follow `from`.
  using Confirm = absl::FunctionRef<void(Position from, uint64_t head)>;

  // Which patterns an outbox has.
  enum class HasPatterns { kNone, kSome, kResumable };

  // The stamp that comes just before that time.
  uint64_t StampBefore(Since since) const;
  Topic::Beginning Resolve(const Topic& topic, const Start& start) const;

  // A reader is an outbox that subscribes to a topic by name. Returns true if it starts with a
  // replay.
  absl::StatusOr<bool> AddReader(std::string_view name, Outbox& outbox, HasPatterns has_patterns,
                                 const Start& start, Confirm confirm, Wakeups& wakeups);
  void RemoveReader(std::string_view name, Outbox& outbox, Wakeups& wakeups);
  // Sends about `room` bytes of a replay, and lowers it. Returns true if more remains.
  bool Replay(std::string_view name, Outbox& outbox, size_t& room, Wakeups& wakeups);

  void AddPattern(std::string_view pattern, Outbox& outbox, absl::FunctionRef<void()> confirm) {
    patterns_.Add(pattern, outbox, confirm);
  }
  // On return, no publisher is still acting on them.
  void RemovePatterns(std::span<const std::string_view> patterns, Outbox& outbox);
  // A topic that loses its last reader starts to count against history's budget.
  void Trim() { topics_.Trim(); }

  const Options options_;
  Backlog& backlog_;
  Patterns patterns_;
  Frontier frontier_;
  FanOut fan_out_{patterns_, frontier_, backlog_};
  TopicTable topics_;
  Mirror mirror_{topics_,  patterns_,          fan_out_,    frontier_,
                 backlog_, options_.retention, options_.now};
  Gauge subscriptions_;
  Counter resumes_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_HUB_HUB_H_
