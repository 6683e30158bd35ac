#ifndef HAWSER_SERVER_LOG_LOG_WAIT_H_
#define HAWSER_SERVER_LOG_LOG_WAIT_H_

#include <atomic>
#include <memory>

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "base/clock.h"
#include "base/mutex.h"

namespace hawser {

// The one way to wait for the message log. Each call to the log takes a ticket along, and hands it
// in with its outcome. Whoever waits is called back when no ticket is out, and so needs no thread
// meanwhile. Any thread may call it.
class LogWait {
 public:
  using Callback = absl::AnyInvocable<void(const absl::Status& first_failure)>;

  // It keeps the wait alive. It can serve as a MessageLog::Done.
  class Ticket {
   public:
    // `bytes` is the memory that the call holds.
    Ticket(std::shared_ptr<LogWait> wait, size_t bytes);
    Ticket(Ticket&&) = default;
    // One that was never handed in counts as a failure, unless the wait was given up.
    ~Ticket();

    // Hands it in. REQUIRES: not yet done.
    void operator()(const absl::Status& outcome);

   private:
    std::shared_ptr<LogWait> wait_;
    size_t bytes_;  // Zero once handed in, and never before.
  };

  // Memory that the calls hold. Each counts for at least a byte.
  size_t bytes() const { return given_up_ ? 0 : bytes_.load(); }
  // True if Then would call back at once, with OK.
  bool settled() const { return bytes() == 0 && !failed_; }

  // Calls back when no ticket is out, with the first failure since the previous callback. It holds
  // no lock meanwhile. REQUIRES: no other callback is waiting.
  void Then(Callback callback) ABSL_LOCKS_EXCLUDED(mu_);

  // From now on it waits for nothing. A call that is still out counts as failed for that reason.
  void GiveUp(absl::Status why) ABSL_LOCKS_EXCLUDED(mu_);
  // The reason to give at a deadline.
  static absl::Status TooLate() {
    return absl::DeadlineExceededError("Redis did not answer in time");
  }

  // Blocks until no ticket is out, and returns what Then would get. Past the deadline it fails as
  // TooLate. This is only for a caller that has promised the outcome as its return value.
  absl::Status Block(Time deadline);
  // The same for a single call, however long it takes.
  static absl::Status BlockOn(absl::FunctionRef<void(Ticket)> call);

 private:
  void CallBackIfDue() ABSL_LOCKS_EXCLUDED(mu_);

  std::atomic<size_t> bytes_ = 0;
  std::atomic<bool> given_up_ = false;
  std::atomic<bool> failed_ = false;
  Mutex mu_;
  absl::Status failure_ ABSL_GUARDED_BY(mu_);
  absl::Status why_given_up_ ABSL_GUARDED_BY(mu_);
  Callback callback_ ABSL_GUARDED_BY(mu_);
};

}  // namespace hawser

#endif  // HAWSER_SERVER_LOG_LOG_WAIT_H_
