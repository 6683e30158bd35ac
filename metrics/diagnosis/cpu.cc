// Whether cores are lacking. Both rules judge the process, not each handler's share of CPU: with
// many threads on few cores, a computing handler looks blocked.
#include <algorithm>

#include "base/units.h"
#include "fmt/core.h"
#include "metrics/diagnosis/rules.h"

namespace hawser {
namespace {

constexpr double kBusyCpu = 0.85;

bool WorkersFillCores(const Snapshot& s) { return s.workers_fill_cores; }

double Sum(const Window& w, double Interval::Load::* member) {
  double sum = 0;
  for (const Interval::Load& load : w.loads) sum += load.*member;
  return sum;
}

}  // namespace

Verdict CpuStarved(const Window& w) {
  // The better second, since load that has just begun has not had the time to use much.
  const double used = std::max(w.SecondEnding(0).cores_used(), w.SecondEnding(1).cores_used());
  // And the calmer one, since in a burst of under a second its threads wait for each other.
  const double awaited =
      std::min(w.SecondEnding(0).cores_awaited(), w.SecondEnding(1).cores_awaited());
  // What a hypervisor takes is no wait in the kernel's eyes, but workers then never leave a core.
  const bool wants_more =
      w.Always(WorkersFillCores) || (awaited >= w.Bar(State::kCpuStarved, 0.5) &&
                                     2 * (used + awaited) >= Sum(w, &Interval::Load::workers));
  const bool gets_little = used < (w.Held(State::kCpuStarved) ? kBusyCpu : 0.7) * w.last.cores;
  if (!wants_more || !gets_little) return {};
  // A busy neighbour is no incident while nobody suffers.
  if (!w.Always(Starved) && !CpuBound(w) && CommandsSlow(w).empty() && !DeliveryBacklog(w) &&
      !DeliveriesLate(w)) {
    return {};
  }
  return Finding{
      .state = State::kCpuStarved,
      .evidence = fmt::format("Other processes take the CPU: the broker gets {:.2f} of its {:g} "
                              "cores, while on average "
                              "{:.1f} of its threads wait for one, with {} waiting.",
                              used, w.last.cores, awaited, Count(w.pool.queue_length, "command")),
      .advice =
          "Find them with top, and move or limit them. In a virtual machine, look at steal "
          "time too. More workers would only add latency.",
      .severity = awaited + w.pool.oldest_wait,
      .culprit = "other processes"};
}

// There may be no queue at all, since the kernel holds it.
Verdict CpuBound(const Window& w) {
  if (w.loads.empty()) return {};
  const Interval::Load& top = *std::ranges::max_element(w.loads, {}, [&](const auto& load) {
    return load.cores * w.Favour(State::kCpuBound, w.Name(load.action));
  });
  const bool no_core_is_free =
      w.cores_used() >= kBusyCpu * w.last.cores || w.Always(WorkersFillCores);
  const bool crowded = !w.pool.actions[top.action].built_in &&
                       Sum(w, &Interval::Load::workers) >= 1.5 * w.last.cores &&
                       w.Always(WorkersFillCores);
  if (!no_core_is_free || Sum(w, &Interval::Load::cores) < w.cores_used() / 2 || top.rate == 0 ||
      !(crowded || w.Always(Starved))) {
    return {};
  }
  return w.Blame(
      top.action,
      {.state = State::kCpuBound,
       .evidence =
           fmt::format("{} computes for {} a call and runs at {}; the broker is using {:.1f} "
                       "of its {:g} cores, with {} active.",
                       w.Name(top.action), FormatSeconds(top.cores / top.rate), PerSecond(top.rate),
                       w.cores_used(), w.last.cores, Count(w.pool.active_threads, "worker")),
       .advice = fmt::format("Add cores, or make {} cheaper. More workers would only add latency.",
                             w.Name(top.action)),
       .severity = w.ReplyP99()});
}

}  // namespace hawser
