#ifndef HAWSER_SERVER_EXECUTOR_EXECUTOR_H_
#define HAWSER_SERVER_EXECUTOR_EXECUTOR_H_

#include <list>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "base/clock.h"
#include "base/mutex.h"
#include "metrics/snapshot.h"
#include "server/executor/gauges.h"
#include "server/executor/job.h"
#include "server/executor/pool.h"
#include "server/executor/serial_queue.h"

namespace hawser {

// Runs each SerialQueue's jobs in order on a Pool, in turns of a few steps, and bounds what waits.
// It knows nothing of sockets or topics. Any thread may call it.
class Executor {
 public:
  struct Options {
    int min_workers = 1;
    int max_workers = 1;
    size_t max_commands = 1;  // Waiting, over all queues.
    size_t max_bytes = 1;
    double cores = 1;
    Duration idle_time = std::chrono::seconds(10);  // After which a worker is retired.
  };

  // One queue may hold this fraction of each bound.
  static constexpr size_t kShares = 8;

  // REQUIRES: the sizes pass Pool::CheckSize.
  explicit Executor(const Options& options);
  // Waits for all work that was submitted.
  ~Executor();

  Lane& built_in_lane() { return pool_.built_in_lane(); }
  // A lane for handlers that together may occupy only so many workers.
  Lane& AddLane(int max_workers, bool leaves_room = false) {
    return pool_.AddLane(max_workers, leaves_room);
  }
  // Handlers that are past a lower cap finish their turn.
  void SetCap(Lane& lane, int max_workers) { pool_.SetCap(lane, max_workers); }
  StepKind& AddStepKind(std::string channel, std::string name, Lane& lane) {
    return gauges_->AddStepKind(std::move(channel), std::move(name), lane);
  }

  // Always accepts the job. The bounds take effect through SerialQueue::paused.
  void Submit(const std::shared_ptr<SerialQueue>& queue, std::unique_ptr<Job> job)
      ABSL_LOCKS_EXCLUDED(pool_.mu);
  // No queue counts for more commands than its share here, however large its last job was.
  bool full() const;
  // True if it is the bound on bytes that is reached.
  bool full_of_bytes() const;
  // True if a built-in command would have to wait for a worker.
  bool busy() const { return gauges_->active.Get() >= gauges_->max_threads.Get(); }

  // Lets a step finish later without holding a worker: when it calls Suspend, nothing more runs on
  // its queue until some thread calls the result.
  absl::AnyInvocable<void()> Suspend(std::shared_ptr<SerialQueue> queue)
      ABSL_LOCKS_EXCLUDED(pool_.mu);

  absl::Status Resize(int64_t min_workers, int64_t max_workers) {
    return pool_.Resize(min_workers, max_workers);
  }

  // Returns false if work is still waiting or running at the deadline.
  bool AwaitIdle(Time deadline) ABSL_LOCKS_EXCLUDED(pool_.mu);

  double cores() const { return options_.cores; }
  const ExecutorGauges& gauges() const { return *gauges_; }

 private:
  void Resume(const std::shared_ptr<SerialQueue>& queue) ABSL_LOCKS_EXCLUDED(pool_.mu);
  // Puts the queue at the back of its next step's lane, if it has a step that may run.
  void Schedule(std::shared_ptr<SerialQueue> queue, Time now)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(pool_.mu);
  void RunTurn(Lane::Waiter waiter, const Lane& lane, Activity& activity)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(pool_.mu);
  // Releases the lock while the step runs. Returns the time at which it ended.
  Time RunStep(SerialQueue& queue, Activity& activity, Time start)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(pool_.mu);
  // Accounts for the commands of the queue's next step, whose wait ends now.
  void Dequeue(SerialQueue& queue, Time now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(pool_.mu);
  void ChangeLength(SerialQueue& queue, int64_t commands) ABSL_EXCLUSIVE_LOCKS_REQUIRED(pool_.mu);
  // True if the executor is full, or the queue has more than one of that many shares.
  bool Exceeds(const SerialQueue& queue, size_t shares) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(pool_.mu);
  void SetPaused(SerialQueue& queue, bool paused) ABSL_EXCLUSIVE_LOCKS_REQUIRED(pool_.mu);

  const Options options_;
  const std::unique_ptr<ExecutorGauges> gauges_ = std::make_unique<ExecutorGauges>();
  Gauge within_shares_;  // Waiting commands, with each queue's counted up to its share.
  std::list<Time> arrivals_ ABSL_GUARDED_BY(pool_.mu);  // Of the jobs that have commands waiting.
  size_t jobs_ ABSL_GUARDED_BY(pool_.mu) = 0;
  CondVar no_jobs_;
  Pool pool_;  // Last, so that its workers have left before the rest goes.
};

}  // namespace hawser

#endif  // HAWSER_SERVER_EXECUTOR_EXECUTOR_H_
