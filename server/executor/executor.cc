#include "server/executor/executor.h"

#include <algorithm>
#include <utility>

#include "base/cpu.h"
#include "base/logging.h"

namespace hawser {
namespace {

// A queue keeps its worker for further steps until this much time has passed.
constexpr Duration kTurn = std::chrono::microseconds(200);
constexpr Duration kTooShortToBlock = std::chrono::microseconds(5);
constexpr Duration kNoticeableWait = std::chrono::milliseconds(5);

}  // namespace

Executor::Executor(const Options& options)
    : options_(options),
      pool_(options.cores, options.idle_time, *gauges_,
            [this](Lane::Waiter waiter, const Lane& lane, Activity& activity)
                ABSL_NO_THREAD_SAFETY_ANALYSIS { RunTurn(std::move(waiter), lane, activity); }) {
  HAWSER_CHECK(Resize(options.min_workers, options.max_workers).ok());
}

Executor::~Executor() { AwaitIdle(Time::max()); }

void Executor::Submit(const std::shared_ptr<SerialQueue>& queue, std::unique_ptr<Job> job) {
  const uint32_t commands = job->commands();
  const size_t bytes = job->bytes();
  const MutexLock lock(pool_.mu);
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
    pool_.FindWorker();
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

absl::AnyInvocable<void()> Executor::Suspend(std::shared_ptr<SerialQueue> queue) {
  const MutexLock lock(pool_.mu);
  ++queue->suspensions_;
  return [this, queue = std::move(queue)] { Resume(queue); };
}

void Executor::Resume(const std::shared_ptr<SerialQueue>& queue) {
  const MutexLock lock(pool_.mu);
  --queue->suspensions_;
  if (queue->scheduled_) return;
  Schedule(queue, Clock::now());
  pool_.FindWorker();
}

bool Executor::AwaitIdle(Time deadline) {
  const MutexLock lock(pool_.mu);
  while (jobs_ > 0 && no_jobs_.WaitUntil(pool_.mu, deadline)) {
  }
  return jobs_ == 0;
}

void Executor::Schedule(std::shared_ptr<SerialQueue> queue, Time now) {
  queue->scheduled_ = !queue->entries_.empty() && queue->suspensions_ == 0;
  if (!queue->scheduled_) return;
  queue->step_ = queue->entries_.front().job->Next();
  Lane& lane = queue->step_.lane();
  pool_.Enqueue(lane, {std::move(queue), now});
}

void Executor::RunTurn(Lane::Waiter waiter, const Lane& lane, Activity& activity) {
  std::shared_ptr<SerialQueue>& queue = waiter.queue;
  queue->step_ = queue->entries_.front().job->Reconsider(queue->step_);
  activity.connection.Set(queue->id_);
  // The thread's CPU clock costs a system call, which is a tenth of a lone publish. Built-in steps
  // do not block, so they can bear a reading that has missed the gaps between a few turns.
  thread_local uint32_t turns = 0;
  if (&lane != &built_in_lane() || turns++ % 16 == 0) activity.cpu_at_start.Set(Duration::zero());
  Time now = Clock::now();
  // A shorter wait is only the time that a worker takes to wake.
  if (const Duration wait = now - waiter.since; wait >= kNoticeableWait) {
    gauges_->worker_wait_ns.Add(wait.count());
  }
  const Time turn_end = now + kTurn;
  while ((now = RunStep(*queue, activity, now)) < turn_end && !queue->entries_.empty() &&
         queue->suspensions_ == 0) {
    queue->step_ = queue->entries_.front().job->Next();
    if (&queue->step_.lane() != &lane) break;
  }
  Schedule(std::move(queue), now);
}

Time Executor::RunStep(SerialQueue& queue, Activity& activity, Time start) {
  const auto [kind, commands, own_lane] = queue.step_;
  std::unique_ptr<Job> job = std::move(queue.entries_.front().job);
  const size_t bytes = job->bytes();
  Dequeue(queue, start);
  pool_.mu.Unlock();

  // Otherwise one step's end is the next one's start.
  if (activity.cpu_at_start.Get() == Duration::zero()) {
    activity.cpu_at_start.Set(CpuTime(CLOCK_THREAD_CPUTIME_ID));
  }
  activity.kind.Set(kind);
  activity.started.store(start, std::memory_order_release);
  if (job->Run(start)) job.reset();
  const Time end = Clock::now();
  const Duration cpu = end - start < kTooShortToBlock ? activity.cpu_at_start.Get() + (end - start)
                                                      : CpuTime(CLOCK_THREAD_CPUTIME_ID);
  activity.started.store(Time());
  kind->busy_ns.Add((end - start).count());
  kind->cpu_ns.Add(
      std::clamp(cpu - activity.cpu_at_start.Get(), Duration::zero(), end - start).count());
  kind->duration.Observe((end - start) / std::max(commands, 1U), std::max(commands, 1U));
  activity.cpu_at_start.Set(cpu);

  pool_.mu.Lock();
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
    pool_.mu.Unlock();
    queue.on_resume_();
    pool_.mu.Lock();
  }
  return end;
}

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

bool Executor::Exceeds(const SerialQueue& queue, size_t shares) const {
  return full() || std::cmp_greater(queue.length(), options_.max_commands / shares) ||
         queue.bytes() > options_.max_bytes / shares;
}

void Executor::SetPaused(SerialQueue& queue, bool paused) {
  gauges_->paused.Add(paused ? 1 : -1);
  queue.paused_.Set(paused);
}

}  // namespace hawser
