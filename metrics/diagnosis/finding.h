#ifndef HAWSER_METRICS_DIAGNOSIS_FINDING_H_
#define HAWSER_METRICS_DIAGNOSIS_FINDING_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

#include "metrics/diagnosis/state.h"

namespace hawser {

// How the busiest action did while the pool, or its channel's share, had a certain limit.
struct Trial {
  double successes = 0;  // A second.
  double mean = 0;       // Of the calls that finished.
  double workers = 0;
  double error_share = 0;
};

// What the rules about the pool's size must remember for as long as an incident lasts.
struct PoolNotes {
  size_t action = 0;
  bool capped = false;              // The limit is a channel's cap, or Rails' count of processes.
  std::map<int64_t, Trial> trials;  // By limit.
  int64_t advised = 0;
  bool growth_has_helped = false;
  bool step_is_suspect = false;  // The last change of the limit may be why calls fail.
};

// One state that holds.
struct Finding {
  State state = State::kHealthy;
  std::string evidence;
  // It holds no figure that is measured anew each second, so that it stands still.
  std::string advice;
  double severity = 0;  // Compares moments of the same state, and nothing else.
  std::string culprit;  // An action, a connection or a service, if one is at fault.
  std::string channel;  // If the trouble is that of one channel.
  PoolNotes pool;
};

// True if `cause` accounts for `effect`, which is then not worth reporting.
bool Explains(const Finding& cause, const Finding& effect);

}  // namespace hawser

#endif  // HAWSER_METRICS_DIAGNOSIS_FINDING_H_
