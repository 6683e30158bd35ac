#include "metrics/diagnosis/steps.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/units.h"
#include "fmt/core.h"

namespace hawser {
namespace {

// A pool may grow to this at once, since hardly anything that handlers call is overrun by it.
constexpr double kSmallPool = 32;
constexpr size_t kLongestTrial = 15;
// Trouble that begins later than this after a step is not put down to the step.
constexpr size_t kProbationSeconds = 30;

size_t WholeSeconds(double seconds) { return static_cast<size_t>(std::ceil(seconds)); }

// Fewer successes can also mean fewer calls, or a backend that is gone. But then workers are idle.
bool Hurt(const Trial& before, const Trial& after, double tolerance) {
  return after.workers >= before.workers && after.successes < (1 - tolerance) * before.successes;
}

// The most that one step may raise the limit to, which is the present limit if no step is safe.
int64_t LargestStep(const Window& w, const PoolNotes& notes, double mean, bool need_is_known) {
  const auto limit = static_cast<double>(LimitOf(w.last, notes));
  double most = std::max(limit * (notes.growth_has_helped ? 2 : 1.25),
                         need_is_known ? std::max(kSmallPool, limit + 8) : limit + 8);
  // If the backend is at its limit, each call slows as the pool grows. None must time out for that.
  if (const BackendStats* backend = w.BackendOf(notes.action)) {
    most = std::min(most, limit * 0.9 * backend->timeout / mean);
  }
  most = std::min(most, static_cast<double>(notes.capped ? w.pool.max_threads : kMostWorkers));
  // An elastic pool keeps one worker from the handlers, so a step of one may add nothing.
  return static_cast<int64_t>(most >= limit + (notes.capped ? 1 : 2) ? most : limit);
}

}  // namespace

int64_t LimitOf(const Snapshot& snapshot, const PoolNotes& notes) {
  return notes.capped ? ActionOf(snapshot, notes.action).max_workers
                      : snapshot.executor.max_threads;
}

const char* LimitName(const PoolNotes& notes) { return notes.capped ? "channel's cap" : "maximum"; }

std::string SetLimit(const PoolNotes& notes, int64_t limit) {
  return notes.capped ? fmt::format("Set the channel's cap to {}.", limit)
                      : fmt::format("Run: hawser pool --max {}", limit);
}

Trial Measure(const Interval& interval, size_t action) {
  const Interval::Load load = interval.LoadOf(action);
  const double answered = load.successes + load.errors;
  const double error_share = answered > 0 ? load.errors / answered : 0;
  // Long calls finish in bunches, so counting them over a few seconds would be mostly noise.
  const double successes =
      load.mean > 0.25 ? load.workers / load.mean * (1 - error_share) : load.successes;
  return {successes, load.mean, load.workers, error_share};
}

bool WasFutile(const Trial& smaller, const Trial& larger) {
  const double growth = larger.workers / smaller.workers - 1;
  return Hurt(smaller, larger, 0.1) || (growth > 0.05 && larger.mean > 1.05 * smaller.mean &&
                                        larger.successes < (1 + growth / 4) * smaller.successes);
}

void ChooseStep(const Window& w, PoolNotes& notes, double wanted, bool need_is_known) {
  const int64_t limit = LimitOf(w.last, notes);
  const double mean = notes.trials[limit].mean;
  const int64_t step = std::min(std::max(static_cast<int64_t>(std::ceil(wanted)), limit + 2),
                                LargestStep(w, notes, mean, need_is_known));
  const bool far_off = step >= 2 * notes.advised || 2 * step <= notes.advised;
  const bool unsafe = 10 * notes.advised > 11 * LargestStep(w, notes, mean, /*need_is_known=*/true);
  if (notes.advised <= limit || unsafe || (need_is_known && far_off)) {
    notes.advised = step;
  }
}

std::optional<std::string> WayBackFromFailures(const Window& w, size_t action) {
  const int64_t limit = w.pool.max_threads;
  const size_t age = w.RunOf([&](const Snapshot& s) { return s.executor.max_threads == limit; });
  const int64_t smaller = w.Ago(age).executor.max_threads;
  const Trial before = Measure({w.Ago(age + 3), w.Ago(age)}, action);
  const Trial soon_after =
      Measure({w.Ago(age), w.Ago(age - std::min(age, kProbationSeconds))}, action);
  if (smaller >= limit || soon_after.error_share <= before.error_share + 0.05 ||
      Measure(w, action).successes >= 0.9 * before.successes) {
    return std::nullopt;
  }
  return fmt::format("This began when the pool grew from {} to {} workers, so go back. {}", smaller,
                     limit, SetLimit({}, smaller));
}

Verdict ReviewStep(const Window& w, PoolNotes& notes) {
  const int64_t limit = LimitOf(w.last, notes);
  const bool was_suspect = std::exchange(notes.step_is_suspect, false);
  if (notes.trials.size() == notes.trials.count(limit)) return {};

  const auto verdict = [&](std::string evidence, std::string advice) {
    notes.step_is_suspect = true;
    return w.Blame(notes.action, {.state = State::kPoolTooSmall,
                                  .evidence = std::move(evidence),
                                  .advice = std::move(advice),
                                  .pool = notes});
  };
  // Calls that began under the old limit must end before the new one can be judged.
  double longest = 0;
  for (const auto& [other, trial] : notes.trials) {
    if (other != limit) longest = std::max(longest, trial.mean);
  }
  const size_t age = w.RunOf([&](const Snapshot& s) { return LimitOf(s, notes) == limit; }) - 1;
  const size_t settling = WholeSeconds(longest);
  if (age < settling + std::max<size_t>(2, settling)) {
    if (w.Held(State::kPoolTooSmall) == nullptr) return {};
    return verdict(fmt::format("The {} is now {}, with {} waiting.", LimitName(notes), limit,
                               Count(w.pool.queue_length, "command")),
                   "Wait a few seconds, while the broker measures whether that helps.");
  }

  const auto not_smaller = notes.trials.lower_bound(limit);
  if (not_smaller == notes.trials.begin()) return {};
  const auto [smaller, before] = *std::prev(not_smaller);
  // Only seconds in which the action presses on the pool as it did before say anything.
  const size_t pressed = w.RunOf([&, workers = before.workers](const Snapshot& s) {
    const auto running =
        std::ranges::count(s.executor.running, notes.action, &RunningHandler::action);
    return static_cast<double>(running) >= 0.9 * workers;
  });
  if (pressed < Window::kSnapshots) return {};
  const size_t seconds = std::min({age - settling, pressed - 1, kLongestTrial});
  const Trial after = Measure(w.Last(seconds), notes.action);
  // Behind an unfair lock, a few calls that end after a long wait make all seem slow. So where
  // calls are short enough to be counted, the count must show the harm too.
  const bool count_objects =
      5 * after.mean < static_cast<double>(seconds) &&
      w.Last(seconds).LoadOf(notes.action).successes >= 0.9 * before.successes;
  if (was_suspect && notes.advised == smaller ? Hurt(before, after, 0.03)
                                              : Hurt(before, after, 0.1) && !count_objects) {
    notes.trials[limit] = after;
    notes.advised = smaller;
    return verdict(
        fmt::format("Growing from {} to {} workers hurt: {} succeeds at {}, down from {}.", smaller,
                    limit, w.Name(notes.action), PerSecond(after.successes),
                    PerSecond(before.successes)),
        "What it calls cannot take that many at once, so go back. " + SetLimit(notes, smaller));
  }
  if (WasFutile(before, after)) return {};
  notes.growth_has_helped |= after.successes > before.successes;
  if (age > settling + kProbationSeconds) notes.trials.erase(notes.trials.begin(), not_smaller);
  return {};
}

}  // namespace hawser
