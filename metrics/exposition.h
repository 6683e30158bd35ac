#ifndef HAWSER_METRICS_EXPOSITION_H_
#define HAWSER_METRICS_EXPOSITION_H_

#include <span>
#include <string>

#include "metrics/diagnosis/finding.h"
#include "metrics/snapshot.h"

namespace hawser {

// The body of /metrics. docs/metrics.md is the reference.
std::string ToPrometheusText(const Snapshot& snapshot, std::span<const Finding> findings,
                             double start_unix_seconds);

}  // namespace hawser

#endif  // HAWSER_METRICS_EXPOSITION_H_
