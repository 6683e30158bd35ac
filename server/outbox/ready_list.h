#ifndef HAWSER_SERVER_OUTBOX_READY_LIST_H_
#define HAWSER_SERVER_OUTBOX_READY_LIST_H_

#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "base/mutex.h"

namespace hawser {

class Backlog;
class Outbox;

// The outboxes that need the attention of one I/O thread. Any thread may add. The I/O thread and
// its outboxes share the list, since a timer may still be waking one when the I/O thread has gone.
class ReadyList {
 public:
  // `ring` must make the I/O thread call Take. It is not called again before that.
  explicit ReadyList(std::function<void()> ring) : ring_(std::move(ring)) {}

  std::vector<std::shared_ptr<Outbox>> Take() ABSL_LOCKS_EXCLUDED(mu_) {
    const MutexLock lock(mu_);
    rung_ = false;
    return std::exchange(outboxes_, {});
  }

  // On return `ring` is not running, and will never be called again.
  void Close() ABSL_LOCKS_EXCLUDED(mu_, ring_mu_);

 private:
  friend class Wakeups;

  void Add(std::span<std::shared_ptr<Outbox>> outboxes) ABSL_LOCKS_EXCLUDED(mu_, ring_mu_);

  Mutex mu_;
  std::vector<std::shared_ptr<Outbox>> outboxes_ ABSL_GUARDED_BY(mu_);
  bool rung_ ABSL_GUARDED_BY(mu_) = false;
  bool closed_ ABSL_GUARDED_BY(mu_) = false;
  Mutex ring_mu_;  // Apart from mu_, which the thread that it wakes needs at once.
  std::function<void()> ring_ ABSL_GUARDED_BY(ring_mu_);
};

// Collects the outboxes that a piece of work has given something to send, and hands them to their
// I/O threads when it goes out of scope. A write costs as much as a hundred small messages, so it
// pays to start it only when the work is complete. Declare it before taking any lock.
class Wakeups {
 public:
  Wakeups() = default;
  Wakeups(const Wakeups&) = delete;
  Wakeups& operator=(const Wakeups&) = delete;
  ~Wakeups();

  void Add(const std::shared_ptr<ReadyList>& list, std::shared_ptr<Outbox> outbox);
  // Makes the destructor call Backlog::Shed too.
  void ShedAfterwards(Backlog& backlog) { backlog_ = &backlog; }

 private:
  struct Group {
    std::shared_ptr<ReadyList> list;
    absl::InlinedVector<std::shared_ptr<Outbox>, 2> outboxes;
  };
  absl::InlinedVector<Group, 2> groups_;
  Backlog* backlog_ = nullptr;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_OUTBOX_READY_LIST_H_
