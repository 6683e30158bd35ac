#ifndef HAWSER_SERVER_EXECUTOR_TIMERS_H_
#define HAWSER_SERVER_EXECUTOR_TIMERS_H_

#include <cstdint>
#include <map>
#include <thread>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "base/clock.h"
#include "base/mutex.h"

namespace hawser {

// Calls functions at their time, one after another on a thread of its own. They should be brief:
// real work is submitted to the executor. Any thread may call it.
class Timers {
 public:
  using Id = std::pair<Time, uint64_t>;

  Timers();
  ~Timers() { Stop(); }

  Id At(Time time, absl::AnyInvocable<void()> function) ABSL_LOCKS_EXCLUDED(mu_);
  void Every(Duration period, absl::AnyInvocable<void()> function);

  // Does nothing if the function has already been taken to run.
  void Cancel(Id id) ABSL_LOCKS_EXCLUDED(mu_);

  // Waits for the function that is running. None runs afterwards.
  void Stop() ABSL_LOCKS_EXCLUDED(mu_);

 private:
  void Run() ABSL_LOCKS_EXCLUDED(mu_);

  Mutex mu_;
  CondVar changed_;
  std::map<Id, absl::AnyInvocable<void()>> due_ ABSL_GUARDED_BY(mu_);
  uint64_t next_number_ ABSL_GUARDED_BY(mu_) = 1;
  bool stopping_ ABSL_GUARDED_BY(mu_) = false;
  std::thread thread_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_EXECUTOR_TIMERS_H_
