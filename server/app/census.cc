#include "server/app/census.h"

#include <algorithm>

#include "server/dispatcher/connection.h"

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

ConnectionStats TakeCensus(const Registry& registry, Duration old) {
  ConnectionStats stats = registry.ReadTotals();
  const Time now = Clock::now();
  for (const auto& connection : registry.List()) {
    Tally(*connection, now, stats);
    TallyQueue(*connection, now, old, stats.old_queues);
  }
  return stats;
}

}  // namespace hawser
