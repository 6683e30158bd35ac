#include "server/executor/gauges.h"

#include <algorithm>

#include "base/cpu.h"
#include "server/executor/lanes.h"

namespace hawser {
namespace {

ActionStats StatsOf(const StepKind& kind) {
  const std::string* last_error = kind.last_error.Get();
  return {.channel = kind.channel,
          .action = kind.name,
          .built_in = kind.lane->built_in,
          .max_workers = kind.lane->max_workers.Get(),
          .duration = kind.duration.Read(),
          .busy = ToSeconds(Duration(kind.busy_ns.Get())),
          .cpu = ToSeconds(Duration(kind.cpu_ns.Get())),
          .admits = kind.admits,
          .outcomes = kind.outcomes.Read(),
          .last_error = last_error == nullptr ? "" : *last_error,
          .last_error_connection = kind.last_error_connection.Get(),
          .error_handovers = kind.error_handovers.Get(),
          .in_rails = kind.lane->in_rails};
}

}  // namespace

StepKind& ExecutorGauges::AddStepKind(std::string channel, std::string name, Lane& lane) {
  const MutexLock lock(mu_);
  reported_.emplace_back();
  return kinds_.emplace_back(std::move(channel), std::move(name), lane, kinds_.size());
}

ExecutorStats ExecutorGauges::Read() const {
  const Time oldest = oldest_arrival.Get();
  const Time now = Clock::now();
  ExecutorStats stats{
      .queue_length = queue_length.Get(),
      .queue_bytes = queue_bytes.Get(),
      .runnable_connections = runnable.Get(),
      .paused_connections = paused.Get(),
      .active_threads = active.Get(),
      .threads = threads.Get(),
      .min_threads = min_threads.Get(),
      .max_threads = max_threads.Get(),
      .oldest_wait = oldest == Time() ? 0 : ToSeconds(now - oldest),
      .worker_wait = ToSeconds(Duration(worker_wait_ns.Get())),
      .catch_ups = catch_ups.Get(),
      .queue_wait = queue_wait.Read(),
  };
  stats.queue_length_peak = std::max(stats.queue_length, queue_peak.Read(now));
  stats.queue_length_recent_peak =
      std::max(stats.queue_length, queue_peak.Read(now, std::chrono::seconds(1)));
  stats.longest_recent_wait = ToSeconds(Duration(wait_peak_ns.Read(now, std::chrono::seconds(3))));

  const MutexLock lock(mu_);
  // Finished steps first, running ones second: none can then be counted as both.
  for (const StepKind& kind : kinds_) stats.actions.push_back(StatsOf(kind));
  AddRunning(stats);
  for (size_t i = 0; i < stats.actions.size(); ++i) {
    ActionStats& action = stats.actions[i];
    action.busy = reported_[i].busy = std::max(reported_[i].busy, action.busy);
    action.cpu = reported_[i].cpu = std::max(reported_[i].cpu, action.cpu);
  }
  return stats;
}

void ExecutorGauges::AddRunning(ExecutorStats& stats) const {
  for (int64_t i = 0; i < activities_used.Get(); ++i) {
    const Activity& activity = activities[i];
    const Time started = activity.started.load();
    if (started == Time()) continue;
    const RunningHandler handler{.action = activity.kind.Get()->index,
                                 .connection = activity.connection.Get(),
                                 .age = ToSeconds(Clock::now() - started)};
    const Duration cpu = CpuTime(activity.cpu_clock.Get()) - activity.cpu_at_start.Get();
    if (activity.started.load() != started) continue;
    stats.actions[handler.action].busy += handler.age;
    stats.actions[handler.action].cpu += ToSeconds(cpu);
    stats.running.push_back(handler);
  }
  std::sort(stats.running.begin(), stats.running.end(),
            [](const RunningHandler& a, const RunningHandler& b) { return a.age > b.age; });
}

bool ExecutorGauges::AreComputing(double count) const {
  int computing = 0;
  for (int64_t i = 0; i < activities_used.Get() && computing < count; ++i) {
    const Activity& activity = activities[i];
    if (activity.thread.Get() != 0 && WantsCpu(activity.thread.Get())) ++computing;
  }
  return computing >= count;
}

}  // namespace hawser
