#ifndef HAWSER_SERVER_CHANNEL_TURNSTILE_H_
#define HAWSER_SERVER_CHANNEL_TURNSTILE_H_

#include <utility>

#include "absl/functional/any_invocable.h"
#include "base/fifo.h"
#include "base/mutex.h"

namespace hawser {

// A lock that no thread waits for: it lets in one caller at a time, in order of arrival, by
// calling it back. Any thread may call it.
// Its lock may be taken under the executor's, and is not held while a callback runs.
class Turnstile {
 public:
  bool TryEnter() ABSL_LOCKS_EXCLUDED(mu_) {
    const MutexLock lock(mu_);
    return !std::exchange(occupied_, true);
  }

  // Calls `entered` at once, or from the Leave that lets it in.
  void Enter(absl::AnyInvocable<void()> entered) ABSL_LOCKS_EXCLUDED(mu_) {
    {
      const MutexLock lock(mu_);
      if (std::exchange(occupied_, true)) return waiting_.Push(std::move(entered));
    }
    entered();
  }

  void Leave() ABSL_LOCKS_EXCLUDED(mu_) {
    absl::AnyInvocable<void()> next;
    {
      const MutexLock lock(mu_);
      occupied_ = !waiting_.empty();
      if (!occupied_) return;
      next = waiting_.Pop();
    }
    next();
  }

 private:
  Mutex mu_;
  bool occupied_ ABSL_GUARDED_BY(mu_) = false;
  Fifo<absl::AnyInvocable<void()>> waiting_ ABSL_GUARDED_BY(mu_);
};

}  // namespace hawser

#endif  // HAWSER_SERVER_CHANNEL_TURNSTILE_H_
