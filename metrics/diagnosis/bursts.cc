// A pool that is full again and again, but each time too briefly for the other rules, or for a
// scrape, to see.
#include <algorithm>
#include <vector>

#include "base/units.h"
#include "fmt/core.h"
#include "metrics/diagnosis/rules.h"
#include "metrics/diagnosis/steps.h"

namespace hawser {
namespace {

constexpr size_t kLongestBurst = 8;
constexpr size_t kLongestPeriod = 75;  // A job that runs every minute must count.
constexpr size_t kBurstsKept = 5;

// Both in seconds ago.
struct Burst {
  size_t began = 0;
  size_t ended = 0;
};

bool Suffered(const Interval& second) {
  return second.Change([](const Snapshot& s) { return s.executor.worker_wait; }) >= 1 &&
         second.Wait(1) > second.last.commands.slow_after / 2;
}

bool CaughtUp(const Interval& second) {
  return second.last.executor.catch_ups != second.first.executor.catch_ups;
}

// The latest few, oldest first, since the last that was too long or too long ago to belong.
std::vector<Burst> FindBursts(const Window& w) {
  std::vector<Burst> bursts;
  bool goes_on = false;
  // What happened to a pool of another size is no reason to raise the alarm about this one.
  const size_t same_size = w.RunOf([&](const Snapshot& s) {
    return s.executor.max_threads == w.pool.max_threads || w.Held(State::kRecurringBursts);
  });
  for (size_t ago = same_size - 1; ago-- > 0;) {
    if (!goes_on && !Suffered(w.SecondEnding(ago))) continue;
    if (!goes_on) {
      if (!bursts.empty() && (bursts.back().began - ago > kLongestPeriod ||
                              bursts.back().began - bursts.back().ended > kLongestBurst)) {
        bursts.clear();
      }
      if (bursts.size() == kBurstsKept) bursts.erase(bursts.begin());
      bursts.push_back({ago + 1});
    }
    bursts.back().ended = ago;
    // Bursts that come once a second may be under way in every snapshot.
    goes_on = Starved(w.Ago(ago)) && (!CaughtUp(w.SecondEnding(ago)) || !Starved(w.Ago(ago + 1)));
  }
  return bursts;
}

// The action whose use of the pool rises most in a burst, and its load then.
std::optional<Interval::Load> FindCulprit(const Window& w, const Interval& burst,
                                          const Interval& all) {
  const std::vector<Interval::Load> loads = burst.Loads();
  if (loads.empty()) return std::nullopt;
  return *std::ranges::max_element(loads, {}, [&](const Interval::Load& load) {
    return (load.workers - 0.9 * all.LoadOf(load.action).workers) *
           w.Favour(State::kRecurringBursts, w.Name(load.action));
  });
}

// Judges each change of the pool's maximum by the next burst that runs wholly under it.
std::string Advise(const Window& w, const Interval& span, const Interval::Load& top,
                   PoolNotes& notes) {
  constexpr const char* kSpread = "Spread the work out, as with jitter on the clients' timers.";
  if (w.pool.actions[top.action].in_rails) {
    return fmt::format("{} Or give Rails more threads (worker_pool_size) or processes.", kSpread);
  }
  if (2 * top.cores > top.workers || w.pool.actions[top.action].max_workers < w.pool.max_threads) {
    return fmt::format("{} A larger pool would not help: it computes, or its channel has a cap.",
                       kSpread);
  }
  const int64_t limit = w.pool.max_threads;
  if (span.first.executor.max_threads != limit) {
    return "Wait for the next burst, which will show whether the new maximum helps.";
  }
  // As if the pool had been full throughout, so that limits can be compared.
  Trial trial = Measure(span, top.action);
  if (trial.mean == 0) return kSpread;
  trial.workers = static_cast<double>(limit);
  trial.successes = trial.workers / trial.mean * (1 - trial.error_share);
  const auto present = notes.trials.insert_or_assign(limit, trial).first;

  if (present != notes.trials.begin() && WasFutile(std::prev(present)->second, trial)) {
    return "More workers only made its calls slower, so go back. " +
           SetLimit(notes, std::prev(present)->first);
  }
  notes.growth_has_helped = present != notes.trials.begin();
  const auto larger = std::next(present);
  ChooseStep(w, notes, kMostWorkers, /*need_is_known=*/false);
  if (notes.advised == limit ||
      (larger != notes.trials.end() && WasFutile(trial, larger->second))) {
    return fmt::format("{} More workers will not help.", kSpread);
  }
  return fmt::format("{} Or let the pool absorb it. {}", kSpread, SetLimit(notes, notes.advised));
}

}  // namespace

Verdict RecurringBursts(const Window& w) {
  const std::vector<Burst> bursts = FindBursts(w);
  if (bursts.size() < 3) return {};
  const Burst& newest = bursts.back();
  const double period = static_cast<double>(bursts.front().began - newest.began) /
                        static_cast<double>(bursts.size() - 1);
  const bool overdue = static_cast<double>(newest.began) > 1.25 * period + 2;
  if (newest.began - newest.ended > kLongestBurst || (overdue && newest.ended > 0)) return {};

  const Burst& whole = bursts[bursts.size() - (Starved(w.last) ? 2 : 1)];
  const Interval span(w.Ago(whole.began + 1), w.Ago(whole.ended));
  const std::optional<Interval::Load> culprit = FindCulprit(w, span, w.Last(bursts.front().began));
  if (!culprit) return {};
  const Interval::Load& top = *culprit;
  int64_t peak = 0;
  double longest_wait = 0;
  for (size_t ago = 0; ago < bursts.front().began; ++ago) {
    peak = std::max(peak, w.Ago(ago).executor.queue_length_recent_peak);
    longest_wait = std::max(longest_wait, w.Ago(ago).executor.longest_recent_wait);
  }
  PoolNotes notes = w.NotesOf(State::kRecurringBursts);
  if (notes.action != top.action) notes = {.action = top.action};
  std::string advice = Advise(w, span, top, notes);
  return w.Blame(top.action,
                 {.state = State::kRecurringBursts,
                  .evidence = fmt::format(
                      "About every {}, a burst of {} fills the pool: up to {} wait, for as "
                      "long as {}. Each call takes {}, and the maximum is {}.",
                      FormatSeconds(period), w.Name(top.action), Count(peak, "command"),
                      FormatSeconds(longest_wait), FormatSeconds(top.mean),
                      Count(w.pool.max_threads, "worker")),
                  .advice = std::move(advice),
                  .severity = longest_wait,
                  .pool = std::move(notes)});
}

}  // namespace hawser
