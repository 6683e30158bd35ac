#ifndef HAWSER_SERVER_DISPATCHER_AGENDA_H_
#define HAWSER_SERVER_DISPATCHER_AGENDA_H_

#include <memory>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/any_invocable.h"
#include "server/executor/executor.h"
#include "server/log/log_wait.h"

namespace hawser {

// All that is still to happen for one connection: its jobs on the executor, and its calls to the
// message log. Each of those keeps the connection alive. The connection owns it. Any thread may
// call it, except where it says otherwise.
class Agenda {
 public:
  // `on_unpause` is called when the queue may take commands again, after it was too long.
  Agenda(Executor& executor, uint64_t id, absl::AnyInvocable<void()> on_unpause)
      : executor_(executor),
        id_(id),
        queue_(std::make_shared<SerialQueue>(id, std::move(on_unpause))) {}

  // Before anything else.
  void SetOwner(std::weak_ptr<void> connection) { owner_ = std::move(connection); }
  // Points to a part of the connection, and keeps the whole of it alive.
  template <typename Part>
  std::shared_ptr<Part> Share(Part& part) const {
    return {owner_.lock(), &part};
  }

  // The job must hold a Share.
  void Submit(std::unique_ptr<Job> job) { executor_.Submit(queue_, std::move(job)); }
  // A job of one step.
  void Post(Job::Step step, absl::AnyInvocable<void()> run);
  // The same on a second queue, one for each lane, so that the connection's commands do not wait.
  void PostAside(Job::Step step, absl::AnyInvocable<void()> run) ABSL_LOCKS_EXCLUDED(aside_mu_);
  const SerialQueue& queue() const { return *queue_; }

  LogWait::Ticket NewTicket(size_t bytes) { return {Share(log_wait_), bytes}; }
  // Memory that the unfinished calls to the log hold. Zero if there are none, or after GiveUpOnLog.
  size_t bytes_in_log() const { return log_wait_.bytes(); }
  void GiveUpOnLog() {
    log_wait_.GiveUp(absl::UnknownError("the connection ended before the outcome was known"));
  }

  // These two are for the step that is running. After it, they hold up the queue but no worker.

  // Runs nothing more until the result is called.
  absl::AnyInvocable<void()> Suspend() { return executor_.Suspend(queue_); }
  // Runs nothing more until every ticket is in, and `then` has been called with the first failure.
  template <typename Callback>
  void AfterLog(Callback&& then) {
    // Mostly none is out, and then the callback need not be stored.
    log_wait_.settled() ? then(absl::OkStatus()) : SuspendForLog(std::forward<Callback>(then));
  }

 private:
  std::unique_ptr<Job> KeepingAlive(Job::Step step, absl::AnyInvocable<void()> run) const;
  void SuspendForLog(LogWait::Callback then);

  Executor& executor_;
  const uint64_t id_;
  const std::shared_ptr<SerialQueue> queue_;
  std::weak_ptr<void> owner_;
  LogWait log_wait_;
  Mutex aside_mu_;
  absl::flat_hash_map<const Lane*, std::shared_ptr<SerialQueue>> aside_ ABSL_GUARDED_BY(aside_mu_);
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_AGENDA_H_
