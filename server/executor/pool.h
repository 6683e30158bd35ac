#ifndef HAWSER_SERVER_EXECUTOR_POOL_H_
#define HAWSER_SERVER_EXECUTOR_POOL_H_

#include <deque>
#include <functional>
#include <memory>
#include <thread>

#include "absl/status/status.h"
#include "base/clock.h"
#include "base/mutex.h"
#include "server/executor/gauges.h"
#include "server/executor/lanes.h"

namespace hawser {

// The worker threads. It gives each waiting queue a turn on one of them, without knowing what a
// queue holds. The executor owns it. Any thread may call it.
//
// Unless its size is fixed, the pool grows while queues wait for a worker and cores are idle,
// retires workers that have nothing to do, and keeps one thread that handlers cannot take, so that
// built-in commands run however slow the handlers are.
class Pool {
 public:
  // Runs a queue's turn. A worker calls it with `mu` held, which it may release meanwhile.
  using RunTurn = std::function<void(Lane::Waiter, const Lane&, Activity&)>;

  static absl::Status CheckSize(int64_t min_workers, int64_t max_workers);

  // It has no worker until the first Resize. One that is idle for `idle_time` is retired.
  Pool(double cores, Duration idle_time, ExecutorGauges& gauges, RunTurn run_turn);
  // REQUIRES: no queue is waiting.
  ~Pool();

  // Surplus workers leave when their current turn ends.
  absl::Status Resize(int64_t min_workers, int64_t max_workers) ABSL_LOCKS_EXCLUDED(mu);

  Lane& built_in_lane() { return built_in_lane_; }
  Lane& AddLane(int max_workers, bool leaves_room) ABSL_LOCKS_EXCLUDED(mu);
  void SetCap(Lane& lane, int max_workers) ABSL_LOCKS_EXCLUDED(mu);

  // Puts a queue at the back of a lane. Unless the caller is ending a turn, and so is about to look
  // for work itself, FindWorker must follow.
  void Enqueue(Lane& lane, Lane::Waiter waiter) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);
  // Sees to it that a worker comes for the waiting queues. Only one is woken at a time, and that
  // one wakes the next when it has taken a queue.
  void FindWorker() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);

  // It guards the executor's queues too, so that a step takes one lock and not two.
  Mutex mu;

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

  void Work(Worker& worker) ABSL_LOCKS_EXCLUDED(mu);
  void TakeTurn(Lane& lane, Activity& activity) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);
  void Wake(Worker& worker) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);
  void Supervise() ABSL_LOCKS_EXCLUDED(mu);
  void Grow() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);
  void SpawnUpTo(int threads) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);
  void RetireIdle() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);
  void SetSize(int min, int max) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);
  void SetThreads(int threads) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);

  const double cores_;
  const Duration idle_time_;
  ExecutorGauges& gauges_;
  const RunTurn run_turn_;

  Lanes lanes_ ABSL_GUARDED_BY(mu);
  Lane& built_in_lane_ = lanes_.built_in();
  std::deque<Worker> workers_ ABSL_GUARDED_BY(mu);
  std::deque<Worker*> idle_ ABSL_GUARDED_BY(mu);  // Longest idle first.
  PoolSize size_ ABSL_GUARDED_BY(mu);
  int threads_ ABSL_GUARDED_BY(mu) = 0;
  int waking_ ABSL_GUARDED_BY(mu) = 0;  // Workers that are about to look for a queue.
  bool short_of_workers_ ABSL_GUARDED_BY(mu) = false;
  bool stopping_ ABSL_GUARDED_BY(mu) = false;
  CondVar supervisor_wake_;
  std::thread supervisor_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_EXECUTOR_POOL_H_
