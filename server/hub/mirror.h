#ifndef HAWSER_SERVER_HUB_MIRROR_H_
#define HAWSER_SERVER_HUB_MIRROR_H_

#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "base/lease.h"
#include "server/codec/retention.h"
#include "server/hub/fan_out.h"
#include "server/hub/patterns.h"
#include "server/hub/topic_table.h"

namespace hawser {

// Keeps the hub's topics as copies of topics that are numbered elsewhere, such as in Redis. The hub
// owns it. One thread at a time may call it.
//
// A pinned topic's history is only a cache. A replay that needs older messages recalls them from
// the message log, a few at a time, so it need not fit in this broker's memory.
class Mirror {
 public:
  // What the hub has of a topic: the messages after `forgotten`, up to and including `head`.
  struct Extent {
    uint64_t epoch;
    uint64_t forgotten;
    uint64_t head;
    std::optional<uint64_t> recalled;  // An offset after which some replay waits for messages.
  };

  // One of the hub's topics: by name or, while it is pinned, directly.
  class Ref {
   public:
    explicit Ref(std::string_view name = {}) : name_(name) {}

    // Starts fetching a pinned topic into the cache.
    void Anticipate() const {
      if (topic_ != nullptr) PrefetchAll(*topic_);
    }

   private:
    friend class Mirror;

    std::string_view name_;
    Shard* shard_ = nullptr;
    Topic* topic_ = nullptr;
  };

  // What is known of the hub's copy of a topic.
  enum class Copy {
    kLeftOver,  // It may be out of date, and nobody is owed what it lacks.
    kInStep,    // It has had every message that the log has carried.
    kInDoubt,   // It has subscribers, and may have missed messages or seen some that are now lost.
  };

  Mirror(TopicTable& topics, Patterns& patterns, FanOut& fan_out, Frontier& frontier,
         Backlog& backlog, const Retention& retention, Time (*now)())
      : topics_(topics),
        patterns_(patterns),
        fan_out_(fan_out),
        frontier_(frontier),
        backlog_(backlog),
        retention_(retention),
        now_(now) {}

  Frontier& frontier() { return frontier_; }
  const Retention& retention() const { return retention_; }

  // `on_recall` gets a pinned topic's name when a replay has begun to wait. Any thread may call it,
  // with the hub's locks held. REQUIRES: no topic is pinned.
  void OnRecall(std::function<void(std::string_view)> on_recall) {
    on_recall_ = std::move(on_recall);
  }

  // Makes the hub keep the topic, even with no reader and no message, until it is unpinned.
  Ref Pin(std::string_view name);
  void Unpin(const Ref& ref);

  // Delivers messages, the first of which has that position, and returns true. They have a mark
  // unless they come late. If they do not follow on from the head of a copy that is not left over,
  // it returns false, and the copy is in doubt. Patterns get exactly the messages that have a mark.
  bool Append(const Ref& ref, std::span<const Publication> publications, std::string_view sender,
              Position first, Mark mark, Copy copy, Time now, Wakeups& wakeups);
  // Goes on after that position, with a Gap for all subscribers, because the messages up to it
  // cannot be had.
  void Skip(const Ref& ref, Position last, Wakeups& wakeups);

  // These require the topic to be pinned.

  // To be called when a copy comes into doubt, and when it is in step again.
  void Doubt(const Ref& ref);
  void Trust(const Ref& ref, Wakeups& wakeups);
  Extent ExtentOf(const Ref& ref);
  bool HasEpoch(const Ref& ref, uint64_t epoch);
  // The offset after which a subscription with that start would begin.
  uint64_t BeginningOf(const Ref& ref, const Start& start);
  // Says where a subscription from that time begins, until the lease ends.
  Lease NoteMoment(const Ref& ref, Since since, Topic::Beginning beginning);
  // Says that the message at this offset has cleared the topic's latest value.
  void NoteCleared(const Ref& ref, uint64_t offset);
  // Takes on the log's lineage, whose newest offset is `head`. If the copy has messages that the
  // lineage lacks, it goes back to where the two part, with a Gap. Returns false in that case.
  bool Adopt(const Ref& ref, const Lineage& lineage, uint64_t head, Copy copy, Wakeups& wakeups);
  // Hands old messages, oldest first, to the replays that wait for them and to the cache. The log
  // has none up to `floor`.
  void Supply(const Ref& ref, std::span<const Run> runs, uint64_t floor, Wakeups& wakeups);

  bool AnyPatternMatches(std::string_view name) { return patterns_.AnyMatches(name); }
  // Tells the subscribers of exactly this pattern that they may have missed messages.
  void ReportGap(std::string_view pattern, Wakeups& wakeups);

 private:
  friend class Hub;

  // Calls `use` with the topic's shard locked, and brings the shard's accounts up to date.
  template <typename Use>
  auto With(const Ref& ref, const Use& use);

  // The rest require the topic's shard to be locked. Any thread may call the first.
  void Recall(Topic& topic, Outbox& outbox);
  // Makes the head the position before a run, if that is all that the copy lacks.
  bool Align(Topic& topic, Position before, Copy copy, Wakeups& wakeups);
  // Has those who bypass the topic go on after that position, with a Gap unless they are there.
  void MoveBypass(Topic& topic, Position to, Wakeups& wakeups);
  // Drops the history and goes on from `head`. The topic's readers get a Gap, and so do pattern
  // subscribers if it `is_gap`. Those who bypass it get none.
  void Restart(Topic& topic, uint64_t head, bool is_gap, Wakeups& wakeups);
  // Sends one waiting reader those of the runs that come next for it. Returns true if its replay
  // can go on.
  bool Serve(Topic& topic, Outbox& outbox, std::span<const Run> runs, Wakeups& wakeups);

  TopicTable& topics_;
  Patterns& patterns_;
  FanOut& fan_out_;
  Frontier& frontier_;
  Backlog& backlog_;
  const Retention& retention_;
  Time (*const now_)();
  std::function<void(std::string_view)> on_recall_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_HUB_MIRROR_H_
