#ifndef HAWSER_METRICS_REPORT_H_
#define HAWSER_METRICS_REPORT_H_

#include <span>
#include <vector>

#include "hawser/v1/admin.pb.h"
#include "metrics/diagnosis/tracker.h"
#include "metrics/interval.h"

// From snapshots to the messages that the status page and the admin service show.
namespace hawser {

v1::Incident ToProto(const Incident& incident);

v1::Sample MakeSample(const Interval& interval, std::span<const Finding> findings);

// All but the version and the uptime.
v1::Stats MakeStats(const Interval& interval, std::span<const Finding> findings);

}  // namespace hawser

#endif  // HAWSER_METRICS_REPORT_H_
