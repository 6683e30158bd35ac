#include "server/executor/pool.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "base/cpu.h"
#include "base/logging.h"
#include "base/status.h"

namespace hawser {
namespace {

// How long a queue waits for a worker before the pool may grow, and the time between two growths.
constexpr Duration kPatience = std::chrono::milliseconds(5);

}  // namespace

Pool::Pool(double cores, Duration idle_time, ExecutorGauges& gauges, RunTurn run_turn)
    : cores_(cores),
      idle_time_(idle_time),
      gauges_(gauges),
      run_turn_(std::move(run_turn)),
      supervisor_([this] { Supervise(); }) {}

Pool::~Pool() {
  mu.Lock();
  stopping_ = true;
  supervisor_wake_.Signal();
  for (Worker* worker : std::exchange(idle_, {})) Wake(*worker);
  mu.Unlock();
  supervisor_.join();
  for (Worker& worker : workers_) {
    if (worker.thread.joinable()) worker.thread.join();
  }
}

absl::Status Pool::CheckSize(int64_t min_workers, int64_t max_workers) {
  if (min_workers < 1 || min_workers > max_workers || max_workers > kMostWorkers) {
    return Error(Code::kInvalidArgument,
                 "a pool of {} to {} workers is impossible; it needs 1 <= minimum <= maximum <= {}",
                 min_workers, max_workers, kMostWorkers);
  }
  return absl::OkStatus();
}

absl::Status Pool::Resize(int64_t min_workers, int64_t max_workers) {
  HAWSER_RETURN_IF_ERROR(CheckSize(min_workers, max_workers));
  const MutexLock lock(mu);
  SetSize(static_cast<int>(min_workers), static_cast<int>(max_workers));
  SpawnUpTo(size_.grown);
  RetireIdle();
  FindWorker();
  supervisor_wake_.Signal();
  return absl::OkStatus();
}

Lane& Pool::AddLane(int max_workers, bool leaves_room) {
  const MutexLock lock(mu);
  return lanes_.Add(max_workers, leaves_room);
}

void Pool::SetCap(Lane& lane, int max_workers) {
  const MutexLock lock(mu);
  lane.max_workers.Set(max_workers);
  FindWorker();
}

void Pool::Enqueue(Lane& lane, Lane::Waiter waiter) {
  lane.waiters.Push(std::move(waiter));
  gauges_.runnable.Add();
}

void Pool::Work(Worker& worker) {
  NameThisThread("hawser-worker");
  MakeThisABatchThread();
  worker.activity->cpu_clock.Set(ThisThreadCpuClock());
  worker.activity->thread.Set(gettid());
  const MutexLock lock(mu);
  --waking_;
  while (!worker.retired && !stopping_) {
    if (threads_ > size_.max) {
      SetThreads(threads_ - 1);
      break;
    }
    if (Lane* lane = lanes_.Next(size_)) {
      TakeTurn(*lane, *worker.activity);
      continue;
    }
    FindWorker();  // Queues may be waiting that no worker is allowed to take yet.
    worker.idle = true;
    worker.idle_since = Clock::now();
    idle_.push_back(&worker);
    while (worker.idle) worker.wake.Wait(mu);
    --waking_;
  }
  worker.activity->thread.Set(0);
  worker.live = false;
  if (!stopping_) FindWorker();
}

void Pool::TakeTurn(Lane& lane, Activity& activity) {
  Lane::Waiter waiter = lanes_.BeginTurn(lane);
  gauges_.runnable.Subtract();
  if (gauges_.runnable.Get() == 0) gauges_.catch_ups.Set(gauges_.catch_ups.Get() + 1);
  gauges_.active.Add();
  FindWorker();
  run_turn_(std::move(waiter), lane, activity);
  gauges_.active.Subtract();
  lanes_.EndTurn(lane);
}

void Pool::FindWorker() {
  if (gauges_.runnable.Get() == 0 || waking_ > 0) return;
  if (!idle_.empty() && lanes_.Next(size_) != nullptr) {
    // The latest to go idle has the warmest cache, and the rest stay idle long enough to retire.
    Wake(*idle_.back());
    idle_.pop_back();
  } else if (size_.elastic() && !std::exchange(short_of_workers_, true)) {
    supervisor_wake_.Signal();
  }
}

void Pool::Wake(Worker& worker) {
  ++waking_;
  worker.idle = false;
  worker.wake.Signal();
}

void Pool::Supervise() {
  NameThisThread("hawser-pool");
  const MutexLock lock(mu);
  while (!stopping_) {
    if (short_of_workers_) {
      supervisor_wake_.WaitUntil(mu, Clock::now() + kPatience);
      Grow();
      short_of_workers_ = size_.elastic() && gauges_.runnable.Get() > 0;
    } else if (threads_ > size_.min) {
      supervisor_wake_.WaitUntil(mu, Clock::now() + idle_time_ / 10);
    } else {
      supervisor_wake_.Wait(mu);
    }
    RetireIdle();
  }
}

void Pool::Grow() {
  const Time overdue = Clock::now() - kPatience;
  const int waiting = lanes_.Demand(overdue);
  if (Lanes::IsOverdue(built_in_lane_, overdue) && lanes_.running_handlers() == threads_) {
    SpawnUpTo(std::min(threads_ + 1, size_.max));
  }
  if (waiting == 0 || size_.grown == size_.max || waking_ > 0) return;
  // More threads help only if the present ones are blocked. The kernel's view of each is exact at
  // once, whereas CPU use needs a long window to tell blocked from crowded out.
  mu.Unlock();
  const bool cores_are_busy = gauges_.AreComputing(cores_);
  mu.Lock();
  if (cores_are_busy || stopping_) return;
  size_.grown = std::min(size_.grown + std::min(waiting, size_.grown), size_.max);
  SpawnUpTo(size_.grown);
  FindWorker();
}

void Pool::SpawnUpTo(int threads) {
  for (size_t slot = 0; threads_ < threads && slot < kMostWorkers && !stopping_; ++slot) {
    if (slot == workers_.size()) {
      workers_.emplace_back().activity = &gauges_.activities[slot];
      gauges_.activities_used.Add();
    }
    Worker& worker = workers_[slot];
    if (worker.live) continue;
    if (worker.thread.joinable()) worker.thread.join();
    try {
      worker.thread = std::thread([this, &worker] { Work(worker); });
    } catch (const std::system_error& error) {
      Log(LogLevel::kError, "cannot start worker {}: {}; the pool's maximum is now {}",
          threads_ + 1, error.what(), threads_);
      HAWSER_CHECK(threads_ > 0);
      SetSize(std::min(size_.min, threads_), threads_);
      size_.grown = threads_;
      return;
    }
    worker.live = true;
    worker.retired = false;
    ++waking_;
    SetThreads(threads_ + 1);
  }
}

void Pool::RetireIdle() {
  const Time long_ago = Clock::now() - idle_time_;
  while (!idle_.empty() && threads_ > size_.min &&
         (threads_ > size_.max || idle_.front()->idle_since <= long_ago)) {
    idle_.front()->retired = true;
    Wake(*idle_.front());
    idle_.pop_front();
    SetThreads(threads_ - 1);
  }
}

void Pool::SetSize(int min, int max) {
  size_ = {min, max, std::clamp(size_.grown, min, max)};
  gauges_.min_threads.Set(min);
  gauges_.max_threads.Set(max);
}

void Pool::SetThreads(int threads) {
  if (threads < threads_) size_.grown = std::min(size_.grown, threads);
  threads_ = threads;
  gauges_.threads.Set(threads);
}

}  // namespace hawser
