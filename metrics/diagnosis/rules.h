#ifndef HAWSER_METRICS_DIAGNOSIS_RULES_H_
#define HAWSER_METRICS_DIAGNOSIS_RULES_H_

#include <optional>
#include <vector>

#include "metrics/diagnosis/finding.h"
#include "metrics/diagnosis/window.h"

// A rule for each state, in a file for each family. Each is a pure function, and knows nothing of
// the states that might explain its own. docs/runbook.md gives them in words.
namespace hawser {

using Verdict = std::optional<Finding>;

// Every finding of every rule. A state may have several, each about another culprit.
std::vector<Finding> ApplyRules(const Window& w);
// For when there is none.
Finding Healthy(const Window& w);

// admission.cc
Verdict Draining(const Window& w);
Verdict ClientsRefused(const Window& w);
Verdict ReconnectStorm(const Window& w);

// backplane.cc
Verdict BackplaneDown(const Window& w);
Verdict BackplaneFull(const Window& w);
Verdict BackplaneSlow(const Window& w);

// failures.cc
std::vector<Finding> BackendFailing(const Window& w);
std::vector<Finding> ActionFailing(const Window& w);
std::vector<Finding> CommandsFailing(const Window& w);

// waits.cc
Verdict StuckHandler(const Window& w);
std::vector<Finding> CommandsSlow(const Window& w);
// How many handlers have been running for so long that they count as stuck.
int64_t CountStuck(const ExecutorStats& pool);

// queues.cc
Verdict HotConnection(const Window& w);

// cpu.cc
Verdict CpuStarved(const Window& w);
Verdict CpuBound(const Window& w);

// pool.cc
Verdict PoolTooSmall(const Window& w);

// rails.cc
Verdict RailsAbsent(const Window& w);
Verdict RailsSaturated(const Window& w);

// bursts.cc
Verdict RecurringBursts(const Window& w);

// delivery.cc
Verdict DeliveryBacklog(const Window& w);
Verdict SlowSubscribers(const Window& w);
Verdict DeliveriesLate(const Window& w);

}  // namespace hawser

#endif  // HAWSER_METRICS_DIAGNOSIS_RULES_H_
