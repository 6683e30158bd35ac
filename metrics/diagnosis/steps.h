#ifndef HAWSER_METRICS_DIAGNOSIS_STEPS_H_
#define HAWSER_METRICS_DIAGNOSIS_STEPS_H_

#include <cstdint>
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

// The most that one step may raise the limit to. It is the present limit if no step is safe.
// `need_is_known` if the calls' rate of arrival could be measured.
int64_t LargestStep(const Window& w, const PoolNotes& notes, double mean, bool need_is_known);

// Has something to say just after the limit has changed, and for as long as that proves harmful.
Verdict ReviewStep(const Window& w, PoolNotes& notes);

}  // namespace hawser

#endif  // HAWSER_METRICS_DIAGNOSIS_STEPS_H_
