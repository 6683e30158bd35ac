#ifndef HAWSER_SERVER_LISTENERS_WEB_MAILBOX_H_
#define HAWSER_SERVER_LISTENERS_WEB_MAILBOX_H_

#include <sys/eventfd.h>

#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "base/mutex.h"
#include "base/socket.h"

namespace hawser::web {

// How other threads reach an event loop. They share it with the loop, and may outlast that.
class Mailbox {
 public:
  using Task = absl::AnyInvocable<void()>;

  // To be watched for edges. Each ring is one, so it never has to be read.
  const Descriptor& bell() const { return bell_; }
  void Ring() const { eventfd_write(bell_.get(), 1); }

  void Post(Task task) ABSL_LOCKS_EXCLUDED(mu_) {
    {
      const MutexLock lock(mu_);
      tasks_.push_back(std::move(task));
      if (tasks_.size() > 1) return;
    }
    Ring();
  }

  std::vector<Task> Take() ABSL_LOCKS_EXCLUDED(mu_) {
    const MutexLock lock(mu_);
    return std::exchange(tasks_, {});
  }

 private:
  const Descriptor bell_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  Mutex mu_;
  std::vector<Task> tasks_ ABSL_GUARDED_BY(mu_);
};

}  // namespace hawser::web

#endif  // HAWSER_SERVER_LISTENERS_WEB_MAILBOX_H_
