#ifndef HAWSER_CLIENT_COMMAND_QUEUE_H_
#define HAWSER_CLIENT_COMMAND_QUEUE_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "base/clock.h"
#include "base/mutex.h"
#include "client/batch.h"
#include "client/codec.h"
#include "client/event_loop.h"

namespace hawser::client {

// Where callers' threads meet the client's: the commands not yet sent, gathered into frames, and
// the account of those not yet answered. It outlives every stream. Completions run on the loop's
// thread, in the order pushed and with no lock held.
class CommandQueue {
 public:
  CommandQueue(EventLoop& loop, size_t max_unanswered_bytes);

  // Any thread may call these.

  // Waits for room, except on the loop's thread. On an error, `done` is not called.
  absl::Status Push(const Publication& publication, Completion done);
  absl::Status Push(const v1::Command& command, Completion done);
  // See Client::Flush. REQUIRES: not on the loop's thread.
  absl::Status Flush();
  // Makes every Push fail from now on, with the first reason given. What is queued stays.
  void Refuse(const absl::Status& reason);

  absl::Status refusal() const;
  Limits limits() const;
  PublishCounts publish_counts() const;

  // Only the loop's thread may call these.

  // Like Push, but an error goes to `request.done` too, at once.
  void Submit(Request request);
  // Adopts a new stream's limits. Fails what is queued if it does not obey them.
  void SetLimits(const Limits& limits);
  // Says that the broker would not know the publishes that are in doubt, if they came again.
  void DoomDoubtful();
  // Fails the doomed batches that are next. REQUIRES: all those taken have their outcome.
  void FailDoomed();
  // The number of the first command that has no outcome yet.
  uint64_t first_unanswered() const;
  // Removes the oldest batch. Its outcome must come back through Record.
  std::optional<Batch> Take();
  // Undoes the latest Take that is not yet undone, or part of it.
  void PutBack(Batch batch);
  void Record(const Progress& progress);
  // When the oldest unsent command was pushed.
  std::optional<Time> oldest() const;
  // Fails the batches begun no later than `cutoff`. REQUIRES: all those taken have their outcome.
  void FailUnsent(const absl::Status& status, Time cutoff = Time::max());

 private:
  // Appends a command of `size` bytes, which `encode(wire::Writer)` writes.
  template <typename Encode>
  absl::Status Append(size_t size, size_t message_size, bool is_publish, Completion done,
                      const Encode& encode);
  void FailWhile(absl::FunctionRef<bool(const Batch&)> fails, const absl::Status& status);

  EventLoop& loop_;
  const size_t max_unanswered_bytes_;

  mutable Mutex mu_;  // No other lock is taken under it.
  CondVar progressed_;
  std::deque<Batch> unsent_ ABSL_GUARDED_BY(mu_);
  Limits limits_ ABSL_GUARDED_BY(mu_);
  absl::Status refusal_ ABSL_GUARDED_BY(mu_);
  size_t unanswered_bytes_ ABSL_GUARDED_BY(mu_) = 0;
  uint64_t pushed_ ABSL_GUARDED_BY(mu_) = 0;
  uint64_t settled_ ABSL_GUARDED_BY(mu_) = 0;
  PublishCounts publishes_ ABSL_GUARDED_BY(mu_);
  absl::Status unreported_failure_ ABSL_GUARDED_BY(mu_);
};

}  // namespace hawser::client

#endif  // HAWSER_CLIENT_COMMAND_QUEUE_H_
