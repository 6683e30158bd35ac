#ifndef HAWSER_METRICS_EXPOSITION_H_
#define HAWSER_METRICS_EXPOSITION_H_

#include <string>

#include "metrics/snapshot.h"

namespace hawser {

// The body of /metrics. docs/metrics.md is the reference.
std::string ToPrometheusText(const Snapshot& snapshot);

}  // namespace hawser

#endif  // HAWSER_METRICS_EXPOSITION_H_
