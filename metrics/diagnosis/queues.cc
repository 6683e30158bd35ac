// Connections whose own queues are long, although workers are free.
#include <algorithm>

#include "base/units.h"
#include "fmt/core.h"
#include "metrics/diagnosis/rules.h"
#include "proto/connection_id.h"

namespace hawser {
namespace {

constexpr const char* kWhy =
    "A connection's commands run one at a time, so more workers cannot help.";

// The last of many to clear its queue is no more to blame than the others were.
bool IsOneConnectionsDoing(const Window& w) {
  const OldQueues& queues = w.last.connections.old_queues;
  const double share =
      static_cast<double>(queues.longest.amount) / static_cast<double>(queues.commands);
  const Finding* held = w.Held(State::kHotConnection);
  if (held == nullptr) return share >= 0.8;
  if (held->culprit == DescribeSender(queues.longest.connection)) return share >= 0.5;
  return share >= 0.8 && w.Last(1).queue_growth() >= 0 && w.Last(5).queue_growth() >= 0;
}

std::string Waiting(const Window& w) {
  return fmt::format("{} waiting, the oldest for {}, while only {} of at most {} active",
                     Count(w.pool.queue_length, "command"), FormatSeconds(w.pool.oldest_wait),
                     w.pool.active_threads, Count(w.pool.max_threads, "worker"));
}

Finding BlameTheAction(const Window& w) {
  const size_t action = w.Busiest(State::kHotConnection).action;
  return w.Blame(
      action,
      {.state = State::kHotConnection,
       .evidence = fmt::format(
           "There are {}. They are spread over {}, and what those share is {}.", Waiting(w),
           Count(w.last.connections.old_queues.connections, "connection"), w.Pace(action)),
       .advice = fmt::format("{} No one client is to blame: make {} faster, or have clients send "
                             "less or wait for its replies.",
                             kWhy, w.Name(action)),
       .severity = w.pool.oldest_wait});
}

Finding BlameTheConnection(const Window& w, const Offender& hot, size_t action) {
  const std::string name = ConnectionName(hot.connection);
  Finding finding =
      w.Blame(action, {.state = State::kHotConnection,
                       .evidence = fmt::format("Connection {} holds {} of the {}. It runs {}.",
                                               name, hot.amount, Waiting(w), w.Pace(action)),
                       .advice = fmt::format(
                           "{} Have that client spread its work over connections. To stop it now, "
                           "and drop what it has waiting, run: hawser disconnect {}",
                           kWhy, name),
                       .severity = w.pool.oldest_wait});
  finding.culprit = DescribeSender(hot.connection);
  return finding;
}

}  // namespace

Verdict HotConnection(const Window& w) {
  const bool long_queue = w.Always([&](const Snapshot& s) {
    const OldQueues& queues = s.connections.old_queues;
    return queues.longest.amount > (w.Held(State::kHotConnection) != nullptr ? 0 : 1) &&
           queues.age_of_longest >= w.Bar(State::kHotConnection, w.slow_after) &&
           s.executor.runnable_connections <= s.executor.max_threads / 8;
  });
  const OldQueues& queues = w.last.connections.old_queues;
  const auto running =
      std::ranges::find(w.pool.running, queues.longest.connection, &RunningHandler::connection);
  const bool is_running = running != w.pool.running.end();
  const bool behind_one_handler = is_running && running->age > queues.age_of_longest - 0.5;
  const bool workers_free = w.pool.active_threads < w.pool.max_threads || !Starved(w.last);
  if (!long_queue || behind_one_handler || !workers_free || w.loads.empty()) return {};
  if (!IsOneConnectionsDoing(w)) return BlameTheAction(w);
  return BlameTheConnection(w, queues.longest,
                            is_running ? running->action : w.loads.front().action);
}

}  // namespace hawser
