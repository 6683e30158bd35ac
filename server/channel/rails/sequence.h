#ifndef HAWSER_SERVER_CHANNEL_RAILS_SEQUENCE_H_
#define HAWSER_SERVER_CHANNEL_RAILS_SEQUENCE_H_

#include <utility>

#include "absl/functional/any_invocable.h"
#include "base/fifo.h"
#include "base/lease.h"
#include "base/mutex.h"

namespace hawser::rails {

// Runs tasks one at a time and in order, without a thread of its own: each runs on the thread that
// adds it, or that ends the hold before it. Any thread may call it, with no lock held.
class Sequence {
 public:
  void Add(absl::AnyInvocable<void()> task) ABSL_LOCKS_EXCLUDED(mu_) {
    {
      const MutexLock lock(mu_);
      tasks_.Push(std::move(task));
      ++holds_;
    }
    Release();
  }

  // For the task that is running: no other runs while the lease lives. `owner` must keep this
  // alive.
  Lease Hold(Lease owner) ABSL_LOCKS_EXCLUDED(mu_) {
    const MutexLock lock(mu_);
    ++holds_;
    return MakeLease([this, owner = std::move(owner)] { Release(); });
  }

 private:
  // Whoever has the last hold runs what is waiting, and only then lets go.
  void Release() ABSL_LOCKS_EXCLUDED(mu_) {
    for (;;) {
      absl::AnyInvocable<void()> task;
      {
        const MutexLock lock(mu_);
        if (holds_ > 1 || tasks_.empty()) return void(--holds_);
        task = tasks_.Pop();
      }
      task();
    }
  }

  Mutex mu_;
  Fifo<absl::AnyInvocable<void()>> tasks_ ABSL_GUARDED_BY(mu_);
  int holds_ ABSL_GUARDED_BY(mu_) = 0;
};

}  // namespace hawser::rails

#endif  // HAWSER_SERVER_CHANNEL_RAILS_SEQUENCE_H_
