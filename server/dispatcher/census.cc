// Dispatcher::Read: what the metrics and the diagnosis need to know about the connections.
#include <algorithm>

#include "server/dispatcher/connection.h"
#include "server/dispatcher/dispatcher.h"

namespace hawser {
namespace {

void TallyQueue(const Connection& connection, Time now, Duration old, OldQueues& queues) {
  const int64_t queued = connection.queue().length();
  const Duration age = now - connection.queue().front_arrival();
  if (queued == 0 || age < old) return;
  ++queues.connections;
  queues.commands += queued;
  if (queued <= queues.longest.amount) return;
  queues.longest = {connection.id(), queued};
  queues.age_of_longest = ToSeconds(age);
}

void Tally(Connection& connection, Time now, ConnectionStats& stats) {
  const auto pending = static_cast<int64_t>(connection.outbox().pending());
  ++stats.open;
  stats.pending_bytes += pending;

  const Progress& progress = connection.progress();
  if (connection.subscriber().count() > 0 &&
      (pending > 0 || now - progress.last_write() < FromSeconds(kStalledSeconds))) {
    ++stats.receiving;
  }
  if (pending == 0 || ToSeconds(progress.Lag(now)) < kLaggingSeconds) return;
  ++stats.lagging;
  if (ToSeconds(progress.Stall(now)) >= kStalledSeconds) ++stats.stalled;
  std::vector<Offender>& worst = stats.most_unsent;
  worst.insert(std::find_if(worst.begin(), worst.end(),
                            [&](const Offender& other) { return other.amount < pending; }),
               {connection.id(), pending});
  if (worst.size() > ConnectionStats::kOffendersKept) worst.pop_back();
}

}  // namespace

ConnectionStats Dispatcher::Read() const {
  ConnectionStats stats{
      .opened = opened_.Get(),
      .pending_memory_bytes = backlog_.Get(),
      .state_bytes = static_cast<int64_t>(state_.used()),
      .cut_as_slow = disconnects_[static_cast<size_t>(CloseReason::kSlowSubscriber)].Get(),
      .broken = broken_.Get(),
      .kicked = disconnects_[static_cast<size_t>(CloseReason::kKicked)].Get()};
  const Time now = Clock::now();
  for (const auto& connection : Connections()) {
    Tally(*connection, now, stats);
    TallyQueue(*connection, now, options_->slow_command / 2, stats.old_queues);
  }
  for (size_t i = 0; i < disconnects_.size(); ++i) {
    stats.disconnects.emplace_back(kCloseReasonNames[i], disconnects_[i].Get());
  }
  return stats;
}

CommandStats Dispatcher::ReadCommands() const {
  CommandStats stats = outcomes_.Read();
  // These take effect without an error, in parts that keep their own counts.
  const auto add = [&](Limit limit, uint64_t count) {
    stats.limit_hits[limit.index()].second += count;
  };
  add("max-queue", executor_.gauges().pauses_for_length.Get());
  add("max-queue-size", executor_.gauges().pauses_for_bytes.Get());
  add("history-size", hub_.Read().evictions);
  return stats;
}

}  // namespace hawser
