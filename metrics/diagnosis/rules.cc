#include "metrics/diagnosis/rules.h"

#include <algorithm>
#include <iterator>

#include "base/units.h"
#include "fmt/core.h"

namespace hawser {

std::vector<Finding> ApplyRules(const Window& w) {
  std::vector<Finding> findings;
  for (const auto rule :
       {Draining, BackplaneDown, BackplaneFull, BackplaneSlow, RailsAbsent, RailsSaturated,
        StuckHandler, CpuStarved, RecurringBursts, CpuBound, PoolTooSmall, ClientsRefused,
        DeliveryBacklog, ReconnectStorm, HotConnection, SlowSubscribers, DeliveriesLate}) {
    if (Verdict verdict = rule(w)) findings.push_back(*std::move(verdict));
  }
  for (const auto rule : {BackendFailing, ActionFailing, CommandsFailing, CommandsSlow}) {
    std::ranges::move(rule(w), std::back_inserter(findings));
  }
  return findings;
}

Finding Healthy(const Window& w) {
  if (w.commands() == 0 && w.pool.queue_length == 0 && w.pool.running.empty()) {
    return {State::kHealthy, fmt::format("No commands are arriving, from {}.",
                                         Count(w.last.connections.open, "connection"))};
  }
  return {
      State::kHealthy,
      fmt::format("Commands run at {}, and 99% are answered within {}{}.", PerSecond(w.commands()),
                  FormatSeconds(w.ReplyP99()),
                  w.errors() > 0 ? fmt::format("; {} get an error", PerSecond(w.errors())) : "")};
}

}  // namespace hawser
