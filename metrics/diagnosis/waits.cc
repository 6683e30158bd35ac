// Commands that are slow although there is no lack of workers or cores.
#include <algorithm>
#include <map>

#include "base/units.h"
#include "fmt/core.h"
#include "metrics/diagnosis/rules.h"
#include "proto/connection_id.h"

namespace hawser {
namespace {

constexpr double kStuckSeconds = 5;

bool IsStuck(const RunningHandler& handler) { return handler.age > kStuckSeconds; }

// Of an action's commands that were answered in that second or are running, the share that is slow.
double SlowShare(const Interval& second, size_t action) {
  const OutcomeCounts answered =
      ActionOf(second.last, action).outcomes - ActionOf(second.first, action).outcomes;
  const auto overdue = static_cast<uint64_t>(
      std::ranges::count_if(second.last.executor.running, [&](const RunningHandler& handler) {
        return handler.action == action && handler.age >= second.last.commands.slow_after;
      }));
  const uint64_t slow = answered.slow + overdue;
  return slow == 0 ? 0 : static_cast<double>(slow) / static_cast<double>(answered.all() + overdue);
}

// One slow call now and then is no incident.
bool KeepsBeingSlow(const Window& w, size_t action) {
  int slow_seconds = 0;
  for (size_t ago = 0; ago < std::min<size_t>(6, w.depth()); ++ago) {
    if (SlowShare(w.SecondEnding(ago), action) >= w.Bar(State::kCommandsSlow, 0.1)) ++slow_seconds;
  }
  return slow_seconds >= 5;
}

// Such as "chat#speak, which takes 2 s a call in its backend".
std::string Pace(const Window& w, size_t action) {
  const double mean = w.Last(10).LoadOf(action).mean;
  if (mean == 0) return w.Name(action) + ", of which no call has finished yet";
  return fmt::format("{}, which takes {} a call{}", w.Name(action), FormatSeconds(mean),
                     w.BackendOf(action) != nullptr ? " in its backend" : "");
}

}  // namespace

int64_t CountStuck(const ExecutorStats& pool) {
  return std::ranges::count_if(pool.running, IsStuck);
}

Verdict StuckHandler(const Window& w) {
  std::map<size_t, double> stuck_by_action;
  for (const RunningHandler& handler : w.pool.running) {
    if (IsStuck(handler))
      stuck_by_action[handler.action] += w.Favour(State::kStuckHandler, w.Name(handler.action));
  }
  if (stuck_by_action.empty()) return {};
  const size_t action =
      std::ranges::max_element(stuck_by_action, {}, [](auto each) { return each.second; })->first;
  const RunningHandler& oldest =
      *std::ranges::find(w.pool.running, action, &RunningHandler::action);
  const int64_t stuck = CountStuck(w.pool);
  return w.Blame(
      action, {.state = State::kStuckHandler,
               .evidence = fmt::format(
                   "{} has been running for {} on {}; {} of at most {} stuck, and {} waiting.",
                   w.Name(action), FormatSeconds(oldest.age), Caller(oldest.connection), stuck,
                   Count(w.pool.max_threads, "worker"), Count(w.pool.queue_length, "command")),
               .advice = fmt::format(
                   "Find what {} waits for, and give that a timeout. Only its return or a "
                   "restart frees the worker.",
                   w.Name(action)),
               .severity = static_cast<double>(stuck + w.pool.queue_length) + oldest.age / 3600});
}

Verdict HotConnection(const Window& w) {
  const Finding* held = w.Held(State::kHotConnection);
  const Offender& hot = w.last.connections.most_queued;
  const bool long_queue = w.Always([&](const Snapshot& s) {
    return s.connections.most_queued.amount > (held != nullptr ? 0 : 1) &&
           s.executor.oldest_wait >= w.Bar(State::kHotConnection, w.slow_after) &&
           s.executor.runnable_connections <= s.executor.max_threads / 8;
  });
  const auto running =
      std::ranges::find(w.pool.running, hot.connection, &RunningHandler::connection);
  const bool is_running = running != w.pool.running.end();
  const bool behind_one_handler = is_running && running->age > w.pool.oldest_wait - 0.5;
  const bool workers_free = w.pool.active_threads < w.pool.max_threads || !Starved(w.last);
  if (!long_queue || behind_one_handler || !workers_free || w.loads.empty()) return {};

  const std::string waiting =
      fmt::format("{} waiting, the oldest for {}, while only {} of at most {} active",
                  Count(w.pool.queue_length, "command"), FormatSeconds(w.pool.oldest_wait),
                  w.pool.active_threads, Count(w.pool.max_threads, "worker"));
  constexpr const char* kWhy =
      "A connection's commands run one at a time, so more workers cannot help.";
  // The last of many to clear its queue is no more to blame than the others were.
  const bool was_shared = held != nullptr && !held->culprit.starts_with("connection ");
  const double share = static_cast<double>(hot.amount) / static_cast<double>(w.pool.queue_length);
  const bool shrinks = w.Last(1).queue_growth() < 0 || w.Last(5).queue_growth() < 0;
  if (share < (held == nullptr || was_shared ? 0.8 : 0.5) || (was_shared && shrinks)) {
    const size_t action = w.Busiest(State::kHotConnection).action;
    return w.Blame(
        action, {.state = State::kHotConnection,
                 .evidence = fmt::format(
                     "There are {}. They are spread over {}, and what those share is {}.", waiting,
                     Count(w.last.connections.queueing, "connection"), Pace(w, action)),
                 .advice = fmt::format("{} No one client is to blame: make {} faster, or have "
                                       "clients send less or wait for its replies.",
                                       kWhy, w.Name(action)),
                 .severity = w.pool.oldest_wait});
  }
  const size_t action = is_running ? running->action : w.loads.front().action;
  Finding finding =
      w.Blame(action, {.state = State::kHotConnection,
                       .evidence = fmt::format("Connection {} holds {} of the {}. It runs {}.",
                                               ConnectionName(hot.connection), hot.amount, waiting,
                                               Pace(w, action)),
                       .advice = fmt::format(
                           "{} Have that client spread its work over connections. To stop it now, "
                           "and drop what it has waiting, run: hawser disconnect {}",
                           kWhy, ConnectionName(hot.connection)),
                       .severity = w.pool.oldest_wait});
  finding.culprit = Caller(hot.connection);
  return finding;
}

Verdict CommandsSlow(const Window& w) {
  std::optional<size_t> slowest;
  double most = 0;
  for (const Interval::Load& load : w.Last(6).Loads()) {
    const double claim = load.workers * w.Favour(State::kCommandsSlow, w.Name(load.action));
    if (claim < most || !KeepsBeingSlow(w, load.action)) continue;
    most = claim;
    slowest = load.action;
  }
  const bool queue_is_old =
      w.Always([&](const Snapshot& s) { return s.executor.oldest_wait >= w.slow_after; });
  if (!slowest && !queue_is_old) return {};
  if (!slowest && !w.loads.empty()) slowest = w.Busiest(State::kCommandsSlow).action;
  const Finding finding{
      .state = State::kCommandsSlow,
      .evidence =
          fmt::format("Commands take up to {} from arrival to reply, with {} waiting.{}",
                      FormatSeconds(std::max(w.Last(6).ReplyP99(), w.OldestUnanswered())),
                      Count(w.pool.queue_length, "command"),
                      slowest ? fmt::format(" The main one is {}.", Pace(w, *slowest)) : ""),
      .advice =
          "Make it faster, or if it is meant to take that long, raise --slow-command. To see "
          "whether commands wait or run, and for whom, run: hawser slow",
      .severity = std::max(w.ReplyP99(), w.OldestUnanswered())};
  return slowest ? w.Blame(*slowest, finding) : finding;
}

}  // namespace hawser
