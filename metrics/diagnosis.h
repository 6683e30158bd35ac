#ifndef HAWSER_METRICS_DIAGNOSIS_H_
#define HAWSER_METRICS_DIAGNOSIS_H_

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/snapshot.h"

namespace hawser {

// In order of urgency. docs/runbook.md describes each.
enum class State {
  kBackplaneDown,
  kStuckHandler,
  kCpuBound,
  kPoolTooSmall,
  kDeliveryBacklog,
  kHotConnection,
  kSlowSubscribers,
  kHealthy,
};

struct StateName {
  std::string_view label;
  std::string_view title;
};

inline constexpr std::array<StateName, 8> kStateNames = {{
    {"backplane_down", "Redis is away"},
    {"stuck_handler", "Stuck handler"},
    {"cpu_bound", "CPU-bound"},
    {"pool_too_small", "Pool too small"},
    {"delivery_backlog", "Delivery backlog"},
    {"hot_connection", "Hot connection"},
    {"slow_subscribers", "Slow subscribers"},
    {"healthy", "Healthy"},
}};

constexpr const StateName& NameOf(State state) { return kStateNames[static_cast<size_t>(state)]; }

struct Finding {
  State state = State::kHealthy;
  std::string evidence;
  std::string advice;
};

// How many of the newest snapshots a condition must hold in to be a state, and rates are taken
// over.
inline constexpr size_t kWindow = 3;

// Says what is wrong now, the most urgent first, or else that all is healthy. The snapshots are a
// second apart, oldest first; those before the window tell whether growing the pool helped, and
// whether a backlog has just ended. REQUIRES: there is at least one.
std::vector<Finding> Diagnose(std::span<const Snapshot> snapshots);

// How many handlers have been running for so long that they count as stuck.
int64_t CountStuck(const ExecutorStats& pool);

}  // namespace hawser

#endif  // HAWSER_METRICS_DIAGNOSIS_H_
