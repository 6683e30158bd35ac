#include "server/dispatcher/agenda.h"

namespace hawser {

void Agenda::Post(Job::Step step, absl::AnyInvocable<void()> run) {
  Submit(KeepingAlive(step, std::move(run)));
}

void Agenda::PostAside(Job::Step step, absl::AnyInvocable<void()> run) {
  std::shared_ptr<SerialQueue> queue;
  {
    const MutexLock lock(aside_mu_);
    std::shared_ptr<SerialQueue>& own = aside_[step.kind->lane];
    if (own == nullptr) own = std::make_shared<SerialQueue>(id_);
    queue = own;
  }
  executor_.Submit(queue, KeepingAlive(step, std::move(run)));
}

std::unique_ptr<Job> Agenda::KeepingAlive(Job::Step step, absl::AnyInvocable<void()> run) const {
  // A struct, not a lambda, because what `run` holds must be destroyed before the connection.
  struct Posted {
    void operator()() { run(); }

    std::shared_ptr<void> connection;
    absl::AnyInvocable<void()> run;
  };
  return MakeJob(step, Posted{owner_.lock(), std::move(run)});
}

void Agenda::SuspendForLog(LogWait::Callback then) {
  log_wait_.Then([then = std::move(then), resume = Suspend()](const absl::Status& status) mutable {
    then(status);
    resume();
  });
}

}  // namespace hawser
