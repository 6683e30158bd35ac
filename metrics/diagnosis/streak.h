#ifndef HAWSER_METRICS_DIAGNOSIS_STREAK_H_
#define HAWSER_METRICS_DIAGNOSIS_STREAK_H_

#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"
#include "metrics/diagnosis/window.h"

namespace hawser {

// Two counters: tries, and those of them that went badly.
struct Tally {
  uint64_t bad = 0;
  uint64_t all = 0;
};

// Trouble that is still going on, from its first second to now.
struct Streak {
  double share() const { return bad / all; }
  double rate() const { return bad / span.seconds(); }

  Interval span;
  double bad = 0;
  double all = 0;
};

// Finds out whether at least `share` of the tries keep going badly. That takes three bad ones, over
// more than two seconds. Seconds without a try say nothing, so rare tries are judged too.
std::optional<Streak> FindStreak(const Window& w, double share,
                                 absl::FunctionRef<Tally(const Snapshot&)> read);

}  // namespace hawser

#endif  // HAWSER_METRICS_DIAGNOSIS_STREAK_H_
