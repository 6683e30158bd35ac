#include "metrics/diagnosis/finding.h"

#include <algorithm>
#include <initializer_list>

namespace hawser {

bool Explains(const Finding& cause, const Finding& effect) {
  using enum State;
  const auto any_of = [&](std::initializer_list<State> states) {
    return std::ranges::count(states, effect.state) > 0;
  };
  const auto in_its_channel = [&](std::initializer_list<State> states) {
    return cause.channel == effect.channel && any_of(states);
  };
  // Commands of any channel may be slow for waiting behind those of this one.
  const bool slows =
      effect.state == kCommandsSlow && (effect.channel.empty() || in_its_channel({kCommandsSlow}));
  // A pool that has outgrown its backend makes that fail, and the way back must stay in view.
  if (effect.pool.step_is_suspect &&
      (cause.state == kBackendFailing || cause.state == kRecurringBursts)) {
    return false;
  }
  if (cause.pool.step_is_suspect &&
      in_its_channel({kBackendFailing, kStuckHandler, kActionFailing, kCommandsFailing})) {
    return true;
  }
  switch (cause.state) {
    case kDraining:
      return any_of(
          {kRailsAbsent, kClientsRefused, kReconnectStorm, kActionFailing, kCommandsFailing});
    case kRailsAbsent:
      return any_of({kClientsRefused, kReconnectStorm});
    case kRailsSaturated:
      // Clients that wait for Rails to let them in run into --auth-timeout.
      return any_of({kHotConnection, kCommandsSlow}) ||
             (effect.state == kClientsRefused && effect.culprit == "--auth-timeout");
    case kBackplaneDown:
      return any_of({kBackplaneFull, kBackplaneSlow, kStuckHandler, kCpuBound, kPoolTooSmall,
                     kActionFailing, kHotConnection, kCommandsFailing, kCommandsSlow});
    case kBackplaneFull:
      return any_of({kActionFailing, kCommandsFailing});
    case kBackplaneSlow:
      return any_of({kHotConnection, kCommandsFailing, kCommandsSlow});
    case kBackendFailing:
      return slows ||
             in_its_channel({kStuckHandler, kRecurringBursts, kPoolTooSmall, kClientsRefused,
                             kActionFailing, kHotConnection, kCommandsFailing});
    case kStuckHandler:
      return slows || in_its_channel({kClientsRefused, kHotConnection});
    case kCpuStarved:
      return any_of({kRecurringBursts, kCpuBound, kPoolTooSmall, kDeliveryBacklog, kCommandsSlow,
                     kDeliveriesLate});
    case kRecurringBursts:
      return any_of({kCpuBound, kPoolTooSmall, kCommandsSlow});
    case kCpuBound:
      return any_of({kPoolTooSmall, kHotConnection, kCommandsSlow});
    case kPoolTooSmall:
      return any_of({kHotConnection, kCommandsSlow});
    case kClientsRefused:
      return any_of({kReconnectStorm});
    case kActionFailing:
      return cause.culprit == effect.culprit && any_of({kCommandsFailing, kCommandsSlow});
    case kDeliveryBacklog:
      return any_of({kReconnectStorm, kSlowSubscribers, kDeliveriesLate});
    case kHotConnection:
      return slows;
    case kSlowSubscribers:
      return any_of({kDeliveriesLate});
    default:
      return false;
  }
}

}  // namespace hawser
