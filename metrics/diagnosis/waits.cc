// Handlers that do not return, and replies that come late.
#include <algorithm>
#include <map>

#include "base/units.h"
#include "fmt/core.h"
#include "metrics/diagnosis/rules.h"
#include "metrics/diagnosis/streak.h"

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

// One slow call now and then is no incident, unless that is a tenth of all its calls.
bool KeepsBeingSlow(const Window& w, size_t action) {
  int slow_seconds = 0;
  for (size_t ago = 0; ago < std::min<size_t>(6, w.depth()); ++ago) {
    if (SlowShare(w.SecondEnding(ago), action) >= w.Bar(State::kCommandsSlow, 0.1)) ++slow_seconds;
  }
  if (slow_seconds >= 5) return true;
  const auto streak = FindStreak(w, w.Bar(State::kCommandsSlow, 0.1), [&](const Snapshot& s) {
    return Tally{ActionOf(s, action).outcomes.slow, ActionOf(s, action).outcomes.all()};
  });
  return streak && streak->span.seconds() > 5.5;
}

// Its own calls are slow, as opposed to the commands that they wait behind.
bool RunsSlowly(const Window& w, size_t action) {
  return w.Last(10).LoadOf(action).mean >= w.slow_after / 2;
}

Finding Slow(const Window& w, std::optional<size_t> action) {
  const double longest = std::max(w.Last(6).ReplyP99(), w.OldestUnanswered());
  Finding finding{
      .state = State::kCommandsSlow,
      .evidence = fmt::format("Commands take up to {} from arrival to reply, with {} waiting.",
                              FormatSeconds(longest), Count(w.pool.queue_length, "command")),
      .advice =
          "Make it faster, or if it is meant to take that long, raise --slow-command. To see "
          "whether commands wait or run, and for whom, run: hawser slow",
      .severity = longest};
  if (!action) return finding;
  finding = w.Blame(*action, finding);
  finding.evidence += fmt::format(" The main one is {}.", w.Pace(*action));
  finding.severity *= 1 + w.Last(6).LoadOf(*action).workers;
  if (!RunsSlowly(w, *action)) finding.channel.clear();
  return finding;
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
      action,
      {.state = State::kStuckHandler,
       .evidence = fmt::format(
           "{} has been running for {} on {}; {} of at most {} stuck, and {} waiting.",
           w.Name(action), FormatSeconds(oldest.age), DescribeSender(oldest.connection), stuck,
           Count(w.pool.max_threads, "worker"), Count(w.pool.queue_length, "command")),
       .advice =
           fmt::format("Find what {} waits for, and give that a timeout. Only its return or a "
                       "restart frees the worker.",
                       w.Name(action)),
       .severity = static_cast<double>(stuck + w.pool.queue_length) + oldest.age / 3600});
}

std::vector<Finding> CommandsSlow(const Window& w) {
  std::vector<Finding> findings;
  for (const Interval::Load& load : w.Last(30).Loads()) {
    if (KeepsBeingSlow(w, load.action)) findings.push_back(Slow(w, load.action));
  }
  const auto is_old = [&](const Snapshot& s) { return s.executor.oldest_wait >= w.slow_after; };
  if (findings.empty() && w.Always(is_old)) {
    findings.push_back(Slow(
        w, w.loads.empty() ? std::nullopt : std::optional(w.Busiest(State::kCommandsSlow).action)));
  }
  return findings;
}

}  // namespace hawser
