// The executor's queues and turns. Its threads are in pool.cc.
#include "server/executor/executor.h"

#include <algorithm>
#include <utility>

#include "base/cpu.h"

namespace hawser {
namespace {

// A queue keeps its worker for further steps until this much time has passed.
constexpr Duration kTurn = std::chrono::microseconds(200);
constexpr Duration kTooShortToBlock = std::chrono::microseconds(5);
constexpr Duration kNoticeableWait = std::chrono::milliseconds(5);

}  // namespace

Lane& Executor::AddLane(int max_workers, bool leaves_room) {
  const MutexLock lock(mu_);
  Lane& lane = lanes_.emplace_back(false, max_workers);
  lane.leaves_room = leaves_room;
  return lane;
}

void Executor::SetCap(Lane& lane, int max_workers) {
  const MutexLock lock(mu_);
  lane.max_workers.Set(max_workers);
  FindWorker();
}

void Executor::Submit(const std::shared_ptr<SerialQueue>& queue, std::unique_ptr<Job> job) {
  const uint32_t commands = job->commands();
  const size_t bytes = job->bytes();
  const MutexLock lock(mu_);
  const Time now = Clock::now();
  SerialQueue::Entry entry{.job = std::move(job), .submitted = now, .waiting = commands};
  if (commands > 0) {
    entry.arrival = arrivals_.insert(arrivals_.end(), now);
    gauges_->oldest_arrival.Set(arrivals_.front());
  }
  if (queue->entries_.empty()) queue->front_arrival_.Set(now);
  queue->entries_.Push(std::move(entry));
  ChangeLength(*queue, commands);
  queue->bytes_.Add(bytes);
  ++jobs_;
  gauges_->queue_bytes.Add(static_cast<int64_t>(bytes));
  if (!queue->scheduled_) {
    Schedule(queue, now);
    FindWorker();
  }
  if (queue->on_resume_ == nullptr || queue->paused() || !Exceeds(*queue, kShares)) return;
  SetPaused(*queue, true);
  const bool for_bytes = full_of_bytes() || queue->bytes() > options_.max_bytes / kShares;
  (for_bytes ? gauges_->pauses_for_bytes : gauges_->pauses_for_length).Add();
}

bool Executor::full() const {
  return std::cmp_greater_equal(within_shares_.Get(), options_.max_commands) || full_of_bytes();
}

bool Executor::full_of_bytes() const {
  return std::cmp_greater_equal(gauges_->queue_bytes.Get(), options_.max_bytes);
}

void Executor::Suspend(SerialQueue& queue) {
  const MutexLock lock(mu_);
  ++queue.suspensions_;
}

void Executor::Resume(const std::shared_ptr<SerialQueue>& queue) {
  const MutexLock lock(mu_);
  --queue->suspensions_;
  if (queue->scheduled_) return;
  Schedule(queue, Clock::now());
  FindWorker();
}

bool Executor::AwaitIdle(Time deadline) {
  const MutexLock lock(mu_);
  while (jobs_ > 0 && no_jobs_.WaitUntil(mu_, deadline)) {
  }
  return jobs_ == 0;
}

// Puts the queue at the back of its next step's lane, if it has a step that may run.
void Executor::Schedule(std::shared_ptr<SerialQueue> queue, Time now) {
  queue->scheduled_ = !queue->entries_.empty() && queue->suspensions_ == 0;
  if (!queue->scheduled_) return;
  queue->step_ = queue->entries_.front().job->Next();
  queue->ready_since_ = now;
  Lane& lane = *queue->step_.action->lane;
  lane.ready.Push(std::move(queue));
  gauges_->runnable.Add();
}

bool Executor::HasRoom(const Lane& lane) const {
  if (lane.built_in) return true;
  const int for_handlers = min_ == max_ ? max_ : std::min(size_, max_ - 1);
  // The more a lane holds, the more it leaves free, so those that hang together share the pool too.
  const int spare = lane.leaves_room ? std::min((lane.workers + 6) / 7, max_ / 8) : 0;
  if (min_ < max_ && running_handlers_ + spare >= max_ - 1) return false;
  return lane.workers < lane.max_workers.Get() && running_handlers_ < for_handlers;
}

// The lane of the queue that has waited longest, among those that may have a worker now.
Lane* Executor::NextLane() {
  Lane* next = nullptr;
  for (Lane& lane : lanes_) {
    if (lane.ready.empty() || !HasRoom(lane)) continue;
    if (next == nullptr || lane.ready.front()->ready_since_ < next->ready.front()->ready_since_) {
      next = &lane;
    }
  }
  return next;
}

void Executor::RunTurn(Lane& lane, Activity& activity) {
  std::shared_ptr<SerialQueue> queue = lane.ready.Pop();
  const int handlers = lane.built_in ? 0 : 1;
  ++lane.workers;
  running_handlers_ += handlers;
  gauges_->runnable.Subtract();
  if (gauges_->runnable.Get() == 0) gauges_->catch_ups.Set(gauges_->catch_ups.Get() + 1);
  gauges_->active.Add();
  FindWorker();

  activity.connection.Set(queue->id_);
  activity.cpu_at_start.Set(Duration::zero());
  Time now = Clock::now();
  // A shorter wait is only the time that a worker takes to wake.
  if (const Duration wait = now - queue->ready_since_; wait >= kNoticeableWait) {
    gauges_->worker_wait_ns.Add(wait.count());
  }
  const Time turn_end = now + kTurn;
  while ((now = RunStep(*queue, activity, now)) < turn_end && !queue->entries_.empty() &&
         queue->suspensions_ == 0) {
    queue->step_ = queue->entries_.front().job->Next();
    if (queue->step_.action->lane != &lane) break;
  }

  gauges_->active.Subtract();
  running_handlers_ -= handlers;
  --lane.workers;
  Schedule(std::move(queue), now);
}

// Releases the lock while the step runs. Returns the time at which it ended.
Time Executor::RunStep(SerialQueue& queue, Activity& activity, Time start) {
  const auto [action, commands] = queue.step_;
  std::unique_ptr<Job> job = std::move(queue.entries_.front().job);
  const size_t bytes = job->bytes();
  Dequeue(queue, start);
  mu_.Unlock();

  // This clock costs a system call, so within a turn one step's end is the next one's start.
  if (activity.cpu_at_start.Get() == Duration::zero()) {
    activity.cpu_at_start.Set(CpuTime(CLOCK_THREAD_CPUTIME_ID));
  }
  activity.action.Set(action);
  activity.started.store(start, std::memory_order_release);
  if (job->Run(start)) job.reset();
  const Time end = Clock::now();
  const Duration cpu = end - start < kTooShortToBlock ? activity.cpu_at_start.Get() + (end - start)
                                                      : CpuTime(CLOCK_THREAD_CPUTIME_ID);
  activity.started.store(Time());
  action->busy_ns.Add((end - start).count());
  action->cpu_ns.Add(
      std::clamp(cpu - activity.cpu_at_start.Get(), Duration::zero(), end - start).count());
  action->duration.Observe((end - start) / std::max(commands, 1U), std::max(commands, 1U));
  activity.cpu_at_start.Set(cpu);

  mu_.Lock();
  if (job != nullptr) {
    queue.entries_.front().job = std::move(job);
  } else {
    queue.entries_.Pop();
    if (!queue.entries_.empty()) queue.front_arrival_.Set(queue.entries_.front().submitted);
    queue.bytes_.Subtract(bytes);
    gauges_->queue_bytes.Subtract(static_cast<int64_t>(bytes));
    if (--jobs_ == 0) no_jobs_.SignalAll();
  }
  if (queue.paused() && (queue.entries_.empty() || !Exceeds(queue, 2 * kShares))) {
    SetPaused(queue, false);
    mu_.Unlock();
    queue.on_resume_();
    mu_.Lock();
  }
  return end;
}

// Accounts for the commands of the queue's next step, whose wait ends now.
void Executor::Dequeue(SerialQueue& queue, Time now) {
  const uint32_t commands = queue.step_.commands;
  if (commands == 0) return;
  SerialQueue::Entry& entry = queue.entries_.front();
  // The length falls only here, so this sees every peak.
  gauges_->queue_peak.Record(gauges_->queue_length.Get(), now);
  ChangeLength(queue, -int64_t{commands});
  gauges_->queue_wait.Observe(now - entry.submitted, commands);
  gauges_->wait_peak_ns.Record((now - entry.submitted).count(), now);
  entry.waiting -= commands;
  if (entry.waiting > 0) return;
  arrivals_.erase(entry.arrival);
  gauges_->oldest_arrival.Set(arrivals_.empty() ? Time() : arrivals_.front());
}

void Executor::ChangeLength(SerialQueue& queue, int64_t commands) {
  const auto share = static_cast<int64_t>((options_.max_commands + kShares - 1) / kShares);
  const int64_t before = queue.length();
  queue.length_.Set(before + commands);
  gauges_->queue_length.Add(commands);
  within_shares_.Set(within_shares_.Get() + std::min(before + commands, share) -
                     std::min(before, share));
}

// True if the executor is full, or the queue has more than one of that many shares.
bool Executor::Exceeds(const SerialQueue& queue, size_t shares) const {
  return full() || std::cmp_greater(queue.length(), options_.max_commands / shares) ||
         queue.bytes() > options_.max_bytes / shares;
}

void Executor::SetPaused(SerialQueue& queue, bool paused) {
  gauges_->paused.Add(paused ? 1 : -1);
  queue.paused_.Set(paused);
}

}  // namespace hawser
