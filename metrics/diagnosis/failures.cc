// Whether commands succeed.
#include <functional>

#include "base/units.h"
#include "fmt/core.h"
#include "metrics/diagnosis/rules.h"
#include "metrics/diagnosis/steps.h"
#include "metrics/diagnosis/streak.h"

namespace hawser {
namespace {

// More of an action's calls than this should never be let down.
constexpr double kTolerableShare = 0.05;
constexpr double kMostly = 0.5;

// What is wrong with the backend, and what to do.
struct Ailment {
  std::string what;
  const char* advice;
  double rate = 0;
};

std::optional<Ailment> AilmentOf(const Window& w, size_t index) {
  const auto streak_of = [&](double share, auto bad) {
    return FindStreak(w, w.Bar(State::kBackendFailing, share), [&](const Snapshot& s) {
      const BackendStats& calls = s.backends[index];
      return Tally{bad(calls), calls.answered + calls.erred + calls.unreached + calls.timed_out};
    });
  };
  const auto unanswered = streak_of(
      kTolerableShare, [](const BackendStats& calls) { return calls.unreached + calls.timed_out; });
  constexpr const char* kRestore =
      "Check that it runs, can be reached and is not waiting for something itself. The broker's "
      "log "
      "has its addresses. More workers cannot help.";
  if (w.Always([&](const Snapshot& s) { return s.backends[index].down; })) {
    return Ailment{"does not answer at any address, so its calls fail at once", kRestore,
                   unanswered ? unanswered->rate() : 0};
  }
  if (unanswered) {
    const bool hangs = 2 * unanswered->span.Change([&](const Snapshot& s) {
      return s.backends[index].timed_out;
    }) >= unanswered->bad;
    return Ailment{
        hangs
            ? fmt::format("hangs: {} of its calls time out after {}", Percent(unanswered->share()),
                          FormatSeconds(w.last.backends[index].timeout))
            : fmt::format("is unavailable for {} of its calls", Percent(unanswered->share())),
        kRestore, unanswered->rate()};
  }
  // With fewer errors than this, the fault is more likely one action's.
  if (const auto erred =
          streak_of(kMostly, [](const BackendStats& calls) { return calls.erred; })) {
    return Ailment{fmt::format("answers {} of its calls with an error", Percent(erred->share())),
                   "Read its log, or the broker's, which has its errors. If it was just deployed, "
                   "roll that back.",
                   erred->rate()};
  }
  return std::nullopt;
}

// The backend's action that fails the most, if any does.
std::optional<Interval::Load> Victim(const Window& w, const BackendStats& backend) {
  Interval::Load worst;
  for (const Interval::Load& load : w.Last(5).Loads()) {
    if (w.BackendOf(load.action) == &backend && load.errors > worst.errors) worst = load;
  }
  return worst.errors > 0 ? std::optional(worst) : std::nullopt;
}

// `bad` picks the bad outcomes. Admissions have a rule of their own.
std::optional<Streak> StreakOf(const Window& w, size_t action, double share, const auto& bad) {
  if (w.pool.actions[action].admits) return std::nullopt;
  return FindStreak(w, share, [&](const Snapshot& s) {
    const OutcomeCounts& outcomes = ActionOf(s, action).outcomes;
    return Tally{std::invoke(bad, outcomes), outcomes.all()};
  });
}

bool IsOneClients(const Streak& streak, size_t action) {
  return streak.span.Change(
             [&](const Snapshot& s) { return ActionOf(s, action).error_handovers; }) <= 1;
}

// One client's mistakes are no incident, while most other commands succeed.
bool IsOneClientsMistake(const Streak& streak, size_t action) {
  const Interval& span = streak.span;
  return IsOneClients(streak, action) && 2 * streak.rate() < span.commands() &&
         span.Change([&](const Snapshot& s) { return ActionOf(s, action).outcomes.failed; }) == 0;
}

Finding Failing(const Window& w, State state, size_t action, const Streak& streak) {
  const ActionStats& stats = w.pool.actions[action];
  const bool one_client = IsOneClients(streak, action);
  return w.Blame(
      action, {.state = state,
               .evidence = fmt::format(
                   "{} of the calls of {} fail, {}{}, the last with {}.", Percent(streak.share()),
                   w.Name(action), PerSecond(streak.rate()),
                   one_client ? ", all on " + DescribeSender(stats.last_error_connection) : "",
                   stats.last_error),
               .advice = WayBackFromFailures(w, action).value_or(
                   "If this began with a deploy of the clients or the handlers, roll that back. To "
                   "see the errors and who gets them, run: hawser slow"),
               .severity = streak.rate()});
}

}  // namespace

std::vector<Finding> BackendFailing(const Window& w) {
  std::vector<Finding> findings;
  for (size_t i = 0; i < w.last.backends.size(); ++i) {
    const std::optional<Ailment> ailment = AilmentOf(w, i);
    if (!ailment) continue;
    const BackendStats& backend = w.last.backends[i];
    const std::string name = backend.channel == "broker"
                                 ? "connect backend"
                                 : fmt::format("backend of channel {}", backend.channel);
    Finding& finding =
        findings.emplace_back(Finding{.state = State::kBackendFailing,
                                      .evidence = fmt::format("The {} {}.", name, ailment->what),
                                      .advice = ailment->advice,
                                      .severity = ailment->rate,
                                      .culprit = "the " + name,
                                      .channel = backend.channel});
    const std::optional<Interval::Load> victim = Victim(w, backend);
    if (!victim) continue;
    finding.evidence +=
        fmt::format(" {} fails at {}.", w.Name(victim->action), PerSecond(victim->errors));
    if (!backend.down)
      finding.advice = WayBackFromFailures(w, victim->action).value_or(finding.advice);
  }
  return findings;
}

std::vector<Finding> ActionFailing(const Window& w) {
  std::vector<Finding> findings;
  for (size_t action = 0; action < w.pool.actions.size(); ++action) {
    const auto streak =
        StreakOf(w, action, w.Bar(State::kActionFailing, kMostly), &OutcomeCounts::errors);
    if (!streak || streak->bad < 5 || IsOneClientsMistake(*streak, action)) continue;
    findings.push_back(Failing(w, State::kActionFailing, action, *streak));
  }
  return findings;
}

std::vector<Finding> CommandsFailing(const Window& w) {
  std::vector<Finding> findings;
  for (size_t action = 0; action < w.pool.actions.size(); ++action) {
    const auto streak = StreakOf(w, action, w.Bar(State::kCommandsFailing, kTolerableShare),
                                 &OutcomeCounts::failed);
    if (streak) findings.push_back(Failing(w, State::kCommandsFailing, action, *streak));
  }
  return findings;
}

}  // namespace hawser
