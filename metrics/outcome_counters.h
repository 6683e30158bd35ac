#ifndef HAWSER_METRICS_OUTCOME_COUNTERS_H_
#define HAWSER_METRICS_OUTCOME_COUNTERS_H_

#include <cstdint>

#include "metrics/instruments.h"
#include "metrics/snapshot.h"

namespace hawser {

// What OutcomeCounts are read from. Any thread may add and read.
struct OutcomeCounters {
  OutcomeCounts Read() const { return {succeeded.Get(), refused.Get(), failed.Get(), slow.Get()}; }

  Counter succeeded;
  Counter refused;
  Counter failed;
  Counter slow;
};

}  // namespace hawser

#endif  // HAWSER_METRICS_OUTCOME_COUNTERS_H_
