#ifndef HAWSER_SERVER_DISPATCHER_OUTSTANDING_H_
#define HAWSER_SERVER_DISPATCHER_OUTSTANDING_H_

#include <atomic>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "base/mutex.h"

namespace hawser {

// What one connection has asked of the backplane, and the backplane has not finished. Any thread
// may call it. The callback runs with no lock held.
class Outstanding {
 public:
  using Callback = absl::AnyInvocable<void(absl::Status first_failure)>;

  // Memory that the operations hold. Each counts for at least a byte.
  size_t bytes() const { return given_up_ ? 0 : bytes_.load(); }

  void Begin(size_t bytes) { bytes_ += bytes; }
  void End(size_t bytes) {
    if ((bytes_ -= bytes) == 0) Then(nullptr);
  }
  void Fail(const absl::Status& status) ABSL_LOCKS_EXCLUDED(mu_) {
    const MutexLock lock(mu_);
    failure_.Update(status);
    failed_ = !failure_.ok();
  }
  // True if Then would call back at once, with OK.
  bool settled() const { return bytes() == 0 && !failed_; }

  // Calls back when nothing is outstanding, with the first failure since the previous callback.
  void Then(Callback callback) ABSL_LOCKS_EXCLUDED(mu_) {
    absl::Status failure;
    {
      const MutexLock lock(mu_);
      if (callback != nullptr) callback_ = std::move(callback);
      if (callback_ == nullptr || bytes() > 0) return;
      callback = std::exchange(callback_, nullptr);
      failure = std::exchange(failure_, absl::OkStatus());
      failed_ = false;
      if (bytes_ > 0)
        failure.Update(absl::UnknownError("the connection ended before the outcome was known"));
    }
    callback(std::move(failure));
  }

  // Nothing is waited for any more.
  void GiveUp() {
    given_up_ = true;
    Then(nullptr);
  }

 private:
  std::atomic<size_t> bytes_ = 0;
  std::atomic<bool> given_up_ = false;
  std::atomic<bool> failed_ = false;
  Mutex mu_;
  absl::Status failure_ ABSL_GUARDED_BY(mu_);
  Callback callback_ ABSL_GUARDED_BY(mu_);
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_OUTSTANDING_H_
