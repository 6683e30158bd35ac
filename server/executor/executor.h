#ifndef HAWSER_SERVER_EXECUTOR_EXECUTOR_H_
#define HAWSER_SERVER_EXECUTOR_EXECUTOR_H_

#include <deque>
#include <list>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "base/clock.h"
#include "base/mutex.h"
#include "metrics/snapshot.h"
#include "server/executor/gauges.h"
#include "server/executor/job.h"
#include "server/executor/serial_queue.h"

namespace hawser {

// The worker pool. It runs each SerialQueue's jobs in order and gives the queues fair turns. It
// knows nothing of sockets or topics. Any thread may call it.
//
// Unless its size is fixed, the pool grows while queues wait for a worker and cores are idle,
// retires workers that have nothing to do, and keeps one thread that handlers cannot take, so that
// built-in commands run however slow the handlers are.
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

  static absl::Status CheckSize(int64_t min_workers, int64_t max_workers);

  // REQUIRES: the sizes pass CheckSize.
  explicit Executor(const Options& options);
  // Waits for all work that was submitted.
  ~Executor();

  Lane& built_in_lane() { return *built_in_lane_; }
  // A lane for handlers that together may occupy only so many workers.
  Lane& AddLane(int max_workers, bool leaves_room = false) ABSL_LOCKS_EXCLUDED(mu_);
  // Handlers that are past a lower cap finish their turn.
  void SetCap(Lane& lane, int max_workers) ABSL_LOCKS_EXCLUDED(mu_);
  Action& AddAction(std::string channel, std::string name, Lane& lane) {
    return gauges_->AddAction(std::move(channel), std::move(name), lane);
  }

  // Always accepts the job. The bounds take effect through SerialQueue::paused.
  void Submit(const std::shared_ptr<SerialQueue>& queue, std::unique_ptr<Job> job)
      ABSL_LOCKS_EXCLUDED(mu_);
  // No queue counts for more commands than its share here, however large its last job was.
  bool full() const;
  // True if it is the bound on bytes that is reached.
  bool full_of_bytes() const;
  // True if a built-in command would have to wait for a worker.
  bool busy() const { return gauges_->active.Get() >= gauges_->max_threads.Get(); }

  // Lets a step finish later without holding a worker: when it calls Suspend, nothing more runs on
  // its queue until some thread calls Resume.
  void Suspend(SerialQueue& queue) ABSL_LOCKS_EXCLUDED(mu_);
  void Resume(const std::shared_ptr<SerialQueue>& queue) ABSL_LOCKS_EXCLUDED(mu_);

  // Surplus workers leave when their current step ends.
  absl::Status Resize(int64_t min_workers, int64_t max_workers) ABSL_LOCKS_EXCLUDED(mu_);

  // Returns false if work is still waiting or running at the deadline.
  bool AwaitIdle(Time deadline) ABSL_LOCKS_EXCLUDED(mu_);

  double cores() const { return options_.cores; }
  const ExecutorGauges& gauges() const { return *gauges_; }

 private:
  struct Worker {
    Activity* activity = nullptr;
    std::thread thread;
    CondVar wake;
    Time idle_since;
    bool live = false;
    bool idle = false;
    bool retired = false;
  };

  // Queues and turns: executor.cc.
  void Schedule(std::shared_ptr<SerialQueue> queue, Time now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  bool HasRoom(const Lane& lane) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  Lane* NextLane() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void RunTurn(Lane& lane, Activity& activity) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  Time RunStep(SerialQueue& queue, Activity& activity, Time start)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void Dequeue(SerialQueue& queue, Time now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void ChangeLength(SerialQueue& queue, int64_t commands) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  bool Exceeds(const SerialQueue& queue, size_t shares) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void SetPaused(SerialQueue& queue, bool paused) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  // Threads: pool.cc.
  void Work(Worker& worker) ABSL_LOCKS_EXCLUDED(mu_);
  void FindWorker() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void Wake(Worker& worker) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void Supervise() ABSL_LOCKS_EXCLUDED(mu_);
  void Grow() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void SpawnUpTo(int threads) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void RetireIdle() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void SetThreads(int threads) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  const Options options_;
  const std::unique_ptr<ExecutorGauges> gauges_ = std::make_unique<ExecutorGauges>();
  Lane* built_in_lane_;
  std::thread supervisor_;
  Gauge within_shares_;  // Waiting commands, with each queue's counted up to its share.

  Mutex mu_;
  std::deque<Lane> lanes_ ABSL_GUARDED_BY(mu_);
  std::list<Time> arrivals_ ABSL_GUARDED_BY(mu_);  // Of the jobs that have commands waiting.
  size_t jobs_ ABSL_GUARDED_BY(mu_) = 0;
  int running_handlers_ ABSL_GUARDED_BY(mu_) = 0;
  CondVar no_jobs_;

  std::deque<Worker> workers_ ABSL_GUARDED_BY(mu_);
  std::deque<Worker*> idle_ ABSL_GUARDED_BY(mu_);  // Longest idle first.
  int min_ ABSL_GUARDED_BY(mu_) = 0;
  int max_ ABSL_GUARDED_BY(mu_) = 0;
  int size_ ABSL_GUARDED_BY(mu_) = 0;     // What the pool has grown to.
  int threads_ ABSL_GUARDED_BY(mu_) = 0;  // At times one more, for built-in commands.
  int waking_ ABSL_GUARDED_BY(mu_) = 0;   // Workers that are about to look for a queue.
  bool short_of_workers_ ABSL_GUARDED_BY(mu_) = false;
  bool stopping_ ABSL_GUARDED_BY(mu_) = false;
  CondVar supervisor_wake_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_EXECUTOR_EXECUTOR_H_
