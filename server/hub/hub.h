#ifndef HAWSER_SERVER_HUB_HUB_H_
#define HAWSER_SERVER_HUB_HUB_H_

#include <array>
#include <atomic>
#include <memory>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/clock.h"
#include "base/mutex.h"
#include "metrics/snapshot.h"
#include "proto/pattern_tree.h"
#include "proto/position.h"
#include "server/hub/run.h"
#include "server/hub/shard.h"
#include "server/outbox/outbox.h"

namespace hawser {

// Topics, patterns and history: it numbers each message and puts it in its subscribers' outboxes.
// Any thread may call it. It validates nothing, and knows no sockets. Connections subscribe through
// a Subscriber.
//
// Lock order: a shard, then the patterns, then an outbox.
class Hub {
 public:
  struct Options {
    size_t history_size = 0;
    Duration history_ttl{};
    Time (*now)() = &Clock::now;
  };

  static constexpr size_t kShards = 64;

  // `backlog` is the memory that all outboxes hold together.
  Hub(const Options& options, Gauge& backlog);

  // Returns where the first one landed; the others follow it.
  // REQUIRES: at least one publication, and all of the same valid topic.
  Position Publish(std::span<const Publication> publications, std::string_view sender, Time now,
                   Wakeups& wakeups);

  // Says that the topic will soon be published to. With many topics, waiting for memory is most of
  // what a publish costs, and this lets the wait overlap with other work.
  void Anticipate(std::string_view topic);

  // In a cluster the messages come numbered, and the hub mirrors them: mirror.cc. One thread does
  // so.

  struct Extent {
    uint64_t epoch;
    uint64_t forgotten;  // History has what comes after this offset, up to the head.
    uint64_t head;
  };

  // A pinned topic exists.
  void Pin(std::string_view name);
  void Unpin(std::string_view name);
  bool AnyPatternMatches(std::string_view name) ABSL_LOCKS_EXCLUDED(patterns_mu_);
  // These three need the topic to be pinned.
  Extent ExtentOf(std::string_view name);
  // Drops the history and goes on from `head`. Readers are told; patterns only if it `is_gap`.
  void Restart(std::string_view name, Position head, bool is_gap, Wakeups& wakeups);
  // Adds to the old end of history, if they join up with it.
  void MirrorOlder(std::span<const Publication> publications, std::string_view sender,
                   Position first, Time published);
  // Delivers, after a Restart if they do not follow on from the head.
  void Mirror(std::span<const Publication> publications, std::string_view sender, Position first,
              bool hole_is_gap, Wakeups& wakeups);
  // Tells the subscribers of that very pattern that they may have missed messages.
  void ReportGap(std::string_view pattern) ABSL_LOCKS_EXCLUDED(patterns_mu_);

  // Frees what has expired in the next shard. One thread should call it a few times a second.
  void Sweep();

  HubStats Read() const;
  // Calls `visit` with the topic's shard locked.
  void ForEachTopic(absl::FunctionRef<void(const Topic&)> visit);

 private:
  friend class Subscriber;

  // Sends the event that must precede a subscription's messages, which follow `from`.
  using Confirm = absl::FunctionRef<void(Position from, uint64_t head)>;

  // Returns true if a replay is under way. `has_patterns` spares the others a search.
  absl::StatusOr<bool> AddReader(std::string_view name, Outbox& outbox, bool has_patterns,
                                 const Start& start, Confirm confirm, Wakeups& wakeups);
  void RemoveReader(std::string_view name, Outbox& outbox, Wakeups& wakeups);
  // Sends about `room` bytes of a replay, and lowers it. Returns true if more remains.
  bool Replay(std::string_view name, Outbox& outbox, size_t& room, Wakeups& wakeups);

  void AddPattern(std::string_view pattern, Outbox& outbox, absl::FunctionRef<void()> confirm)
      ABSL_LOCKS_EXCLUDED(patterns_mu_);
  // On return, no publisher is still acting on them.
  void RemovePatterns(std::span<const std::string_view> patterns, Outbox& outbox)
      ABSL_LOCKS_EXCLUDED(patterns_mu_);

  Shard& ShardOf(std::string_view name);
  // These require the topic's shard to be locked.
  const Topic::Matches& Matches(Topic& topic) ABSL_LOCKS_EXCLUDED(patterns_mu_);
  bool IsMatch(Topic& topic, Outbox& outbox);
  // Returns the encoded size.
  size_t Append(Topic& topic, std::span<const Publication> publications, std::string_view sender,
                Time now, Wakeups& wakeups);
  void Restart(Topic& topic, Position head, bool is_gap, Wakeups& wakeups);
  void Deliver(Topic& topic, const Run& run, Wakeups& wakeups);
  void SendGap(const Topic& topic, uint64_t offset, Outbox& outbox, Wakeups& wakeups);
  // This requires that no shard is.
  void Trim();

  const Options options_;
  Gauge& backlog_;
  std::array<std::unique_ptr<Shard>, kShards> shards_;
  size_t next_to_sweep_ = 0;
  std::atomic<size_t> next_to_bury_ = 0;

  Mutex patterns_mu_;
  PatternTree<Outbox*> patterns_ ABSL_GUARDED_BY(patterns_mu_);
  // Raised under patterns_mu_. A publisher takes that lock only if its topic's matches are stale.
  std::atomic<uint64_t> patterns_version_ = 0;

  alignas(64) std::array<Cell<uint8_t>, kShards> largest_;
  alignas(64) Gauge footprint_;
  Gauge dead_footprint_;
  Gauge subscriptions_;
  Counter resumes_;
  Counter gaps_;
  Counter evictions_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_HUB_HUB_H_
