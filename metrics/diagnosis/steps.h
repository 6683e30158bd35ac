#ifndef HAWSER_METRICS_DIAGNOSIS_STEPS_H_
#define HAWSER_METRICS_DIAGNOSIS_STEPS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "metrics/diagnosis/rules.h"

// Growing the pool safely. More calls at once can slow a database or a backend so much that fewer
// succeed, and nothing shows that beforehand. So the pool grows in steps, each step is watched, and
// one that hurt is taken back.
namespace hawser {

// The pool's maximum, or the channel's cap.
int64_t LimitOf(const Snapshot& snapshot, const PoolNotes& notes);
const char* LimitName(const PoolNotes& notes);
// The advice that sets it.
std::string SetLimit(const PoolNotes& notes, int64_t limit);

Trial Measure(const Interval& interval, size_t action);

// True if the larger trial's extra workers only made each call slower.
bool WasFutile(const Trial& smaller, const Trial& larger);

// Sets `notes.advised` to a safe step towards `wanted`, or to the present limit if there is none.
// An estimate wanders, but a figure that an operator may be typing must not, so an earlier one
// stands unless it has become unsafe or far off. `need_is_known` if arrivals could be measured.
// REQUIRES: the notes have a trial of the present limit.
void ChooseStep(const Window& w, PoolNotes& notes, double wanted, bool need_is_known);

// A step can also make calls fail at once, which empties the pool and so escapes ReviewStep. If the
// action's failures began just after the pool grew, this is the advice to go back.
std::optional<std::string> WayBackFromFailures(const Window& w, size_t action);

// Has something to say just after the limit has changed, and for as long as that proves harmful.
Verdict ReviewStep(const Window& w, PoolNotes& notes);

}  // namespace hawser

#endif  // HAWSER_METRICS_DIAGNOSIS_STEPS_H_
