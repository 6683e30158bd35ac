#ifndef HAWSER_SERVER_LOG_REDIS_TOPIC_FEED_H_
#define HAWSER_SERVER_LOG_REDIS_TOPIC_FEED_H_

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "base/lease.h"
#include "base/string_map.h"
#include "server/hub/mirror.h"
#include "server/log/redis/held_runs.h"
#include "server/log/redis/history_reader.h"
#include "server/log/redis/layout/stored_run.h"

namespace hawser::redis {

// Feeds the hub with a partition's messages, and keeps its copy of each topic that has subscribers
// in step with Redis. It belongs to the Redis thread, as do its leases.
//
// A run that follows on from the hub's head goes straight in. For all else, such as a new
// subscriber or a hole, it looks at the topic's head in Redis, and reads what the hub lacks from
// history. Runs that do not fit are held meanwhile, if there is room, and else come from history
// too. Patterns do not wait for that: they get each run as it is read.
class TopicFeed {
 public:
  // `lifetime` is how long Redis keeps a topic that nobody looks at.
  TopicFeed(PartitionLink& link, Mirror& mirror, Duration lifetime, size_t room_to_hold)
      : link_(link),
        mirror_(mirror),
        lifetime_(lifetime),
        room_to_hold_(room_to_hold),
        history_(link) {}

  // Calls `ready` once the hub is in step, and knows how far back `start` can reach.
  Lease Feed(const std::string& topic, const Start& start, absl::AnyInvocable<void()> ready);
  // Fetches what the topic's replays wait for.
  void Recall(std::string_view topic);

  // REQUIRES: the partition is ready.
  void Work(Time now);
  // Returns false if the batch is damaged.
  bool OnMessages(const Batch& batch, bool has_patterns, Wakeups& wakeups);
  void OnLoss(Wakeups& wakeups);

  HistoryReader& history() { return history_; }
  size_t size() const { return watches_.size(); }
  uint64_t catch_ups() const { return catch_ups_; }

 private:
  struct Waiter {
    Start start;
    absl::AnyInvocable<void()> ready;
    // For a start that is a time: the search for its offset, and where to keep the hub's note of
    // it.
    std::shared_ptr<HistoryReader::Trail> search;
    std::shared_ptr<Lease> moment;
  };

  // A topic that is being kept in step.
  struct Watch : std::enable_shared_from_this<Watch> {
    using List = std::list<Watch*>;
    enum class Look { kNone, kWanted, kSent };

    std::string topic;
    Mirror::Ref pinned;
    Mirror::Copy copy = Mirror::Copy::kLeftOver;
    // The last batches with a run that went in, and with one that did not fit.
    uint64_t appended_in = 0;
    uint64_t misfit_in = 0;
    std::unique_ptr<HeldRuns> held;  // Null unless there was a misfit since it was last in step.

    // A run touches nothing from here on.
    int leases = 0;
    std::map<uint64_t, Waiter> waiters;

    Look look = Look::kNone;
    List::iterator place;  // In `wanted_` while a look is, and else in `renewals_`.
    Time renewal;
    uint64_t looked_for = 0;  // The last waiter that came before a look that has been answered.
    uint64_t newest = 0;      // The head's offset in that answer.

    std::shared_ptr<HistoryReader::Trail> trail;  // Null if no walk was made on this lineage.
    bool reading = false;
  };

  // The watch may be null. Returns true if it must be advanced.
  bool OnRun(const PlacedRun& run, Watch* watch, uint64_t batch, Time now, Wakeups& wakeups);
  // Returns false if the batch is damaged. Adds the watches that must be advanced.
  bool Deliver(const Batch& batch, bool has_patterns, std::vector<std::shared_ptr<Watch>>& changed,
               Wakeups& wakeups);
  // Returns true if the hub's copy is in step with the log after that.
  bool AppendHeld(Watch& watch, Wakeups& wakeups);
  void SetInStep(Watch& watch, bool in_step, Wakeups& wakeups);
  void WantLook(Watch& watch);
  void OnLook(Watch& watch, std::string_view head, uint64_t batch, uint64_t last_waiter,
              Wakeups& wakeups);
  void OnPage(Watch& watch, const HistoryReader::Page& page, Wakeups& wakeups);
  void CatchUp(Watch& watch, const HistoryReader::Page& page, Wakeups& wakeups);
  void Supply(Watch& watch, const HistoryReader::Page& page, Wakeups& wakeups);
  static void ForgetTrail(Watch& watch);
  // Starts whatever the watch needs next, or ends it. Redis has just shown that it has the messages
  // after `reached`. REQUIRES: the caller shares in owning it.
  void Advance(Watch& watch, uint64_t reached = UINT64_MAX);
  // Calls the waiters whose history is there. Returns the offset from which the others need it.
  std::optional<uint64_t> ServeWaiters(Watch& watch, uint64_t reached);
  // Returns false until the hub knows where a waiter that starts from a time begins.
  bool Locate(Watch& watch, Waiter& waiter);

  PartitionLink& link_;
  Mirror& mirror_;
  const Duration lifetime_;
  size_t room_to_hold_;
  HistoryReader history_;
  StringMap<std::shared_ptr<Watch>, std::string_view> watches_;
  Watch::List wanted_;
  Watch::List renewals_;  // The most urgent first.
  Time renewing_up_to_;
  bool looking_ = false;
  uint64_t last_waiter_ = 0;
  uint64_t catch_ups_ = 0;
  // These two are kept for their memory.
  std::vector<std::pair<PlacedRun, Watch*>> wanted_runs_;
  StoredRun decoded_;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_TOPIC_FEED_H_
