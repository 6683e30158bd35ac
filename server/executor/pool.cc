// The executor's threads: starting, waking, adding and retiring workers.
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "base/cpu.h"
#include "base/log.h"
#include "base/status.h"
#include "server/executor/executor.h"

namespace hawser {
namespace {

// How long a queue waits for a worker before the pool may grow, and the time between two growths.
constexpr Duration kPatience = std::chrono::milliseconds(5);

}  // namespace

Executor::Executor(const Options& options) : options_(options) {
  built_in_lane_ = &lanes_.emplace_back(true, kMostWorkers);
  HAWSER_CHECK(Resize(options.min_workers, options.max_workers).ok());
  supervisor_ = std::thread([this] { Supervise(); });
}

Executor::~Executor() {
  mu_.Lock();
  while (jobs_ > 0) no_jobs_.Wait(mu_);
  stopping_ = true;
  supervisor_wake_.Signal();
  for (Worker* worker : std::exchange(idle_, {})) Wake(*worker);
  mu_.Unlock();
  supervisor_.join();
  for (Worker& worker : workers_) {
    if (worker.thread.joinable()) worker.thread.join();
  }
}

absl::Status Executor::CheckSize(int64_t min_workers, int64_t max_workers) {
  if (min_workers < 1 || min_workers > max_workers || max_workers > kMostWorkers) {
    return Error(Code::kInvalidArgument,
                 "a pool of {} to {} workers is impossible; it needs 1 <= minimum <= maximum <= {}",
                 min_workers, max_workers, kMostWorkers);
  }
  return absl::OkStatus();
}

absl::Status Executor::Resize(int64_t min_workers, int64_t max_workers) {
  HAWSER_RETURN_IF_ERROR(CheckSize(min_workers, max_workers));
  const MutexLock lock(mu_);
  min_ = static_cast<int>(min_workers);
  max_ = static_cast<int>(max_workers);
  size_ = std::clamp(size_, min_, max_);
  gauges_->min_threads.Set(min_);
  gauges_->max_threads.Set(max_);
  SpawnUpTo(size_);
  RetireIdle();
  FindWorker();
  supervisor_wake_.Signal();
  return absl::OkStatus();
}

void Executor::Work(Worker& worker) {
  NameThisThread("hawser-worker");
  // A batch thread takes an idle core at once, but does not push another thread off its core when
  // it wakes. So when cores are short, an I/O thread reads all that has arrived before it is run.
  const sched_param no_priority{};
  sched_setscheduler(0, SCHED_BATCH, &no_priority);
  worker.activity->cpu_clock.Set(ThisThreadCpuClock());
  worker.activity->thread.Set(gettid());
  const MutexLock lock(mu_);
  --waking_;
  while (!worker.retired && !stopping_) {
    if (threads_ > max_) {
      SetThreads(threads_ - 1);
      break;
    }
    if (Lane* lane = NextLane()) {
      RunTurn(*lane, *worker.activity);
      continue;
    }
    FindWorker();  // Queues may be waiting that no worker is allowed to take yet.
    worker.idle = true;
    worker.idle_since = Clock::now();
    idle_.push_back(&worker);
    while (worker.idle) worker.wake.Wait(mu_);
    --waking_;
  }
  worker.activity->thread.Set(0);
  worker.live = false;
  if (!stopping_) FindWorker();
}

// Sees to it that someone comes for the waiting queues. Only one worker is woken at a time; it
// calls this again when it has taken a queue.
void Executor::FindWorker() {
  if (gauges_->runnable.Get() == 0 || waking_ > 0) return;
  if (!idle_.empty() && NextLane() != nullptr) {
    // The latest to go idle has the warmest cache, and the rest stay idle long enough to retire.
    Wake(*idle_.back());
    idle_.pop_back();
  } else if (min_ < max_ && !std::exchange(short_of_workers_, true)) {
    supervisor_wake_.Signal();
  }
}

void Executor::Wake(Worker& worker) {
  ++waking_;
  worker.idle = false;
  worker.wake.Signal();
}

void Executor::Supervise() {
  NameThisThread("hawser-pool");
  const MutexLock lock(mu_);
  while (!stopping_) {
    if (short_of_workers_) {
      supervisor_wake_.WaitUntil(mu_, Clock::now() + kPatience);
      Grow();
      short_of_workers_ = min_ < max_ && gauges_->runnable.Get() > 0;
    } else if (threads_ > min_) {
      supervisor_wake_.WaitUntil(mu_, Clock::now() + options_.idle_time / 10);
    } else {
      supervisor_wake_.Wait(mu_);
    }
    RetireIdle();
  }
}

void Executor::Grow() {
  const Time overdue = Clock::now() - kPatience;
  int waiting = 0;
  for (const Lane& lane : lanes_) {
    if (lane.ready.empty() || lane.ready.front()->ready_since_ > overdue) continue;
    waiting +=
        std::clamp(lane.max_workers.Get() - lane.workers, 0, static_cast<int>(lane.ready.size()));
    if (lane.built_in && running_handlers_ == threads_) SpawnUpTo(std::min(threads_ + 1, max_));
  }
  if (waiting == 0 || size_ == max_ || waking_ > 0) return;
  // More threads help only if the present ones are blocked. The kernel's view of each is exact at
  // once, whereas CPU use needs a long window to tell blocked from crowded out.
  mu_.Unlock();
  const bool cores_are_busy = gauges_->AreComputing(options_.cores);
  mu_.Lock();
  if (cores_are_busy || stopping_) return;
  size_ = std::min(size_ + std::min(waiting, size_), max_);
  SpawnUpTo(size_);
  FindWorker();
}

void Executor::SpawnUpTo(int threads) {
  for (size_t slot = 0; threads_ < threads && slot < kMostWorkers && !stopping_; ++slot) {
    if (slot == workers_.size()) {
      workers_.emplace_back().activity = &gauges_->activities[slot];
      gauges_->activities_used.Add();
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
      max_ = size_ = threads_;
      min_ = std::min(min_, max_);
      gauges_->min_threads.Set(min_);
      gauges_->max_threads.Set(max_);
      return;
    }
    worker.live = true;
    worker.retired = false;
    ++waking_;
    SetThreads(threads_ + 1);
  }
}

void Executor::RetireIdle() {
  const Time long_ago = Clock::now() - options_.idle_time;
  while (!idle_.empty() && threads_ > min_ &&
         (threads_ > max_ || idle_.front()->idle_since <= long_ago)) {
    idle_.front()->retired = true;
    Wake(*idle_.front());
    idle_.pop_front();
    SetThreads(threads_ - 1);
  }
}

void Executor::SetThreads(int threads) {
  if (threads < threads_) size_ = std::min(size_, threads);
  threads_ = threads;
  gauges_->threads.Set(threads);
}

}  // namespace hawser
