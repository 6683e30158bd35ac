#ifndef HAWSER_SERVER_LOG_REDIS_TAIL_H_
#define HAWSER_SERVER_LOG_REDIS_TAIL_H_

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "server/log/redis/layout/records.h"
#include "server/log/redis/net/reply.h"
#include "server/outbox/ready_list.h"

namespace hawser::redis {

// This broker's place in a partition's log. It puts batches together from the entries that are
// read, and notices when they do not follow on. It belongs to the Redis thread.
//
// The log is numbered as a topic is: a timeline is its epoch, and a batch's number its offset.
class Tail {
 public:
  enum class Loss {
    kMembers,  // Changes of members may have been missed or undone, but no message.
    kAnything,
  };

  class Reader {
   public:
    virtual ~Reader() = default;
    // Returns false if the batch is damaged.
    virtual bool OnBatch(const Batch& batch, Wakeups& wakeups) = 0;
    // The next batch will not follow on from the last.
    virtual void OnLoss(Loss loss, Wakeups& wakeups) = 0;
  };

  // Gets null instead of being caught up, if the wait is cancelled.
  using Waiter = absl::AnyInvocable<void(Wakeups*)>;

  explicit Tail(Reader& reader) : reader_(reader) {}

  // Takes on the log as a server has it now. Reading goes on where it stopped, or from the fork if
  // that came earlier. The first time, it starts after `newest`.
  void Resume(uint64_t timeline, std::vector<Position> forks, uint64_t newest);
  // For changes that the log does not show.
  void ReportLoss();

  // The id of the stream's entry to read after.
  std::string NextAfter() const;
  // Returns false at an entry of a timeline that it does not know, which calls for Resume.
  bool Take(const Reply& entries);

  // Notes that the log has that batch.
  void Saw(uint64_t batch) { seen_ = std::max(seen_, batch); }
  // Calls back, perhaps at once, when that batch has been read. An answer from Redis that is acted
  // on then is never ahead of the log. REQUIRES: `batch` is no less than in the last call.
  void After(uint64_t batch, Waiter waiter);
  void CancelWaits();

  uint64_t timeline() const { return timeline_; }
  uint64_t seen() const { return seen_; }
  // The newest batch that has been read.
  uint64_t cursor() const { return cursor_; }
  // The same, but it stays at the last batch that had messages. So a fork that undoes no message
  // leaves no pattern's cursor beyond it.
  uint64_t settled() const { return settled_; }
  // As Lineage::Shared, for a batch on some timeline.
  std::optional<uint64_t> Shared(Position place) const;
  // True while it reads what was appended before the last Resume.
  bool catching_up() const { return cursor_ <= resumed_at_; }

 private:
  bool TakeFirstEntry(uint64_t number, const Reply& fields, Wakeups& wakeups);
  void Deliver(std::string_view body, Wakeups& wakeups);
  // Goes on after that batch, without having read all up to it.
  void SkipTo(uint64_t batch, Wakeups& wakeups);
  void Release(Wakeups* wakeups);

  Reader& reader_;
  uint64_t timeline_ = 0;
  std::vector<Position> forks_;
  uint64_t seen_ = 0;
  uint64_t cursor_ = 0;
  uint64_t settled_ = 0;
  uint64_t resumed_at_ = 0;
  uint64_t newest_with_messages_ = 0;
  uint64_t skipped_to_ = 0;  // An answer as of an earlier batch is out of date.
  std::deque<std::pair<uint64_t, Waiter>> waiters_;

  std::string last_entry_;  // Empty if none was read since Resume.
  // The batch after the cursor, while pieces of it are still to come.
  Reply fields_;
  int64_t kind_ = 0;
  uint64_t pieces_ = 0;
  uint64_t pieces_taken_ = 0;
  std::string body_;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_TAIL_H_
