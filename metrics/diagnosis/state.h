#ifndef HAWSER_METRICS_DIAGNOSIS_STATE_H_
#define HAWSER_METRICS_DIAGNOSIS_STATE_H_

#include <array>
#include <cstddef>
#include <string_view>
#include <utility>

namespace hawser {

// In order of urgency. docs/runbook.md describes each.
enum class State {
  kDraining,
  kBackplaneDown,
  kBackplaneFull,
  kBackplaneSlow,
  kRailsAbsent,
  kBackendFailing,
  kStuckHandler,
  kCpuStarved,
  kRecurringBursts,
  kCpuBound,
  kPoolTooSmall,
  kRailsSaturated,
  kClientsRefused,
  kActionFailing,
  kDeliveryBacklog,
  kReconnectStorm,
  kHotConnection,
  kSlowSubscribers,
  // Symptoms, for when no cause fits.
  kCommandsFailing,
  kCommandsSlow,
  kDeliveriesLate,
  kHealthy,
};

struct StateName {
  std::string_view label;
  std::string_view title;
  std::string_view relief;  // Starts the sentence that says how an incident ended.
};

inline constexpr std::array<StateName, 22> kStateNames = {{
    {"draining", "Shutting down", "The broker stopped"},
    {"backplane_down", "Redis is away", "Redis came back"},
    {"backplane_full", "Redis is full", "Redis stopped refusing publishes"},
    {"backplane_slow", "Redis is slow", "Redis caught up"},
    {"rails_absent", "No Rails process", "Clients stopped being turned away"},
    {"backend_failing", "Backend failing", "Its calls stopped failing"},
    {"stuck_handler", "Stuck handler", "The handlers returned"},
    {"cpu_starved", "CPU taken by others", "The broker got the CPU that it needs"},
    {"recurring_bursts", "Recurring bursts", "Bursts stopped filling the pool"},
    {"cpu_bound", "CPU-bound", "Cores became free"},
    {"pool_too_small", "Pool too small", "The queue cleared"},
    {"rails_saturated", "Rails is saturated", "The queue cleared"},
    {"clients_refused", "Clients refused", "The refusals stopped"},
    {"action_failing", "Action failing", "The failures stopped"},
    {"delivery_backlog", "Delivery backlog", "Deliveries caught up"},
    {"reconnect_storm", "Reconnect storm", "The reconnects stopped"},
    {"hot_connection", "Hot connection", "The queue cleared"},
    {"slow_subscribers", "Slow subscribers", "They caught up, or left"},
    {"commands_failing", "Commands failing", "The failures stopped"},
    {"commands_slow", "Commands slow", "Commands stopped being slow"},
    {"deliveries_late", "Deliveries late", "Deliveries caught up"},
    {"healthy", "Healthy", ""},
}};

constexpr const StateName& NameOf(State state) { return kStateNames[std::to_underlying(state)]; }

}  // namespace hawser

#endif  // HAWSER_METRICS_DIAGNOSIS_STATE_H_
