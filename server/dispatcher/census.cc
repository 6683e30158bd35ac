// Dispatcher::Read: what the metrics and the diagnosis need to know about the connections.
#include <algorithm>

#include "server/dispatcher/connection.h"
#include "server/dispatcher/dispatcher.h"

namespace hawser {
namespace {

void Tally(Connection& connection, Time now, ConnectionStats& stats) {
  const auto pending = static_cast<int64_t>(connection.outbox().pending());
  ++stats.open;
  stats.pending_bytes += pending;
  const int64_t queued = connection.queue().length();
  if (queued > 0) ++stats.queueing;
  if (queued > stats.most_queued.amount) stats.most_queued = {connection.id(), queued};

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
  for (const auto& connection : Connections()) Tally(*connection, now, stats);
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
