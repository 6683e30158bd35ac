// Whether Rails has the processes and the threads for its clients.

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "base/units.h"
#include "fmt/core.h"
#include "metrics/diagnosis/rules.h"
#include "metrics/diagnosis/streak.h"

namespace hawser {
namespace {

// Ruby runs one thread at a time. From this share of a core on, more of them mostly wait for that.
constexpr double kRubyIsBusy = 0.6;
// What a process should be planned to use of its core, and of its threads.
constexpr double kRubyTarget = 0.8;
// Each needs a connection to the database, so past this, processes are the better way.
constexpr double kMostRailsThreads = 64;

// All zero if it was not attached then.
RailsProcessStats ProcessOf(const Snapshot& s, uint64_t id) {
  const auto found = std::ranges::find(s.rails.processes, id, &RailsProcessStats::id);
  return found == s.rails.processes.end() ? RailsProcessStats() : *found;
}

// What the processes whose threads are all taken have done, and have been asked to.
struct RailsLoad {
  double processes = 0;
  double threads = 0;
  double busy = 0;
  double cores = 0;
  double calls = 0;  // A second.
  double growth = 0;
  double queue_length = 0;
  double waiting_clients = 0;
  double oldest_wait = 0;
  int64_t pool_size = 0;  // The largest.
};

RailsLoad MeasureSaturated(const Window& w) {
  constexpr size_t kLongestSpan = 10;
  RailsLoad load;
  for (const RailsProcessStats& now : w.last.rails.processes) {
    const size_t seconds = w.RunOf([&](const Snapshot& s) {
      return ProcessOf(s, now.id).oldest_wait >= w.Bar(State::kRailsSaturated, w.slow_after / 10);
    });
    if (seconds < Window::kSnapshots || now.draining) continue;
    const Interval span = w.Last(std::min(seconds - 1, kLongestSpan));
    const auto rate = [&](auto member) {
      return span.Rate([&](const Snapshot& s) { return ProcessOf(s, now.id).*member; });
    };
    // Otherwise its clients wait for the broker's workers, and not for its threads.
    if (rate(&RailsProcessStats::busy) < 0.75 * static_cast<double>(now.threads)) continue;
    ++load.processes;
    load.threads += static_cast<double>(now.threads);
    load.busy += rate(&RailsProcessStats::busy);
    load.cores += rate(&RailsProcessStats::cpu);
    load.calls += rate(&RailsProcessStats::calls);
    load.growth += rate(&RailsProcessStats::queue_length);
    load.queue_length += static_cast<double>(now.queue_length);
    load.waiting_clients += static_cast<double>(now.waiting_clients);
    load.oldest_wait = std::max(load.oldest_wait, now.oldest_wait);
    load.pool_size = std::max(load.pool_size, now.threads);
  }
  return load;
}

// How many times as much Rails would have to do.
double Shortfall(const RailsLoad& load) {
  // A client has one call at a time. If the queue stands still, clients wait for their answers or
  // timers skip ticks. That hides the need, so the advice goes in steps.
  const double for_all_clients = 1 + load.waiting_clients / load.threads;
  const double by_arrivals = (1 + load.growth / load.calls) / kRubyTarget;
  return load.growth > 0.1 * load.calls ? std::min(by_arrivals, for_all_clients)
                                        : std::min(2.0, for_all_clients);
}

// An estimate wanders, but a figure that an operator may be typing must not.
int64_t Steady(double estimate, int64_t present, int64_t& advised) {
  const int64_t fresh = std::max(static_cast<int64_t>(std::ceil(estimate)), present + 1);
  if (advised <= present || 2 * fresh >= 3 * advised || 2 * fresh <= advised) advised = fresh;
  return advised;
}

std::string AdviseRails(const Window& w, const RailsLoad& load, size_t action, PoolNotes& notes) {
  if (load.growth < -0.1 * load.calls && load.queue_length < -60 * load.growth) {
    return "Wait: Rails is catching up.";
  }
  const double shortfall = Shortfall(load);
  const double cpu = load.cores / load.processes;
  const double pool_size = static_cast<double>(load.pool_size) * shortfall;
  const bool cpu_bound = cpu >= kRubyIsBusy * (notes.capped ? 0.9 : 1);
  const bool by_processes = cpu_bound || cpu * shortfall > 1 || pool_size > kMostRailsThreads;
  if (std::exchange(notes.capped, by_processes) != by_processes) notes.advised = 0;

  const auto attached = std::ssize(w.last.rails.processes);
  int64_t threads = 0;
  std::string advice;
  if (by_processes) {
    const int64_t processes =
        Steady(load.processes * shortfall, static_cast<int64_t>(load.processes), notes.advised);
    threads = std::max(processes, attached) * load.pool_size;
    advice = fmt::format(
        "{}{}estart the busy ones in turn, which spreads their clients.",
        cpu_bound
            ? fmt::format("Ruby is CPU-bound, so more threads will not help: make {} cheaper, "
                          "or add processes. ",
                          w.Name(action))
            : "",
        processes > attached ? fmt::format("Run {} hawser-rails processes, and r", processes)
                             : "R");
  } else {
    threads = attached * Steady(pool_size, load.pool_size, notes.advised);
    advice = fmt::format(
        "Raise config.action_cable.worker_pool_size to {}, with a database pool as large, and "
        "restart hawser-rails.",
        notes.advised);
  }
  // Each call to Rails takes one of the broker's workers, and it keeps one for itself.
  if (threads < w.pool.max_threads) return advice;
  return fmt::format("{} Also run: hawser pool --max {}", advice, threads + 2);
}

}  // namespace

Verdict RailsAbsent(const Window& w) {
  const auto streak = FindStreak(
      w, 0.5, [](const Snapshot& s) { return Tally{s.rails.turned_away, s.rails.arrived}; });
  if (!streak || !std::ranges::all_of(w.last.rails.processes, &RailsProcessStats::draining)) {
    return {};
  }
  return Finding{.state = State::kRailsAbsent,
                 .evidence = fmt::format("No Rails process is attached, so clients of /cable are "
                                         "turned away, at {}.",
                                         PerSecond(streak->rate())),
                 .advice =
                     "Start hawser-rails in the application's folder. If it runs, its log says why "
                     "it cannot attach: check worker_url and the token in cable.yml.",
                 .severity = streak->rate(),
                 .culprit = "Rails"};
}

Verdict RailsSaturated(const Window& w) {
  const RailsLoad load = MeasureSaturated(w);
  auto in_rails = w.loads | std::views::filter([&](const Interval::Load& each) {
                    return w.pool.actions[each.action].in_rails;
                  });
  // Calls that never end are a stuck handler, which no number of threads would cure.
  if (load.calls == 0 || in_rails.empty()) return {};
  const size_t action =
      std::ranges::max(in_rails, {}, [&](const Interval::Load& each) {
        return each.workers * w.Favour(State::kRailsSaturated, w.Name(each.action));
      }).action;
  PoolNotes notes = w.NotesOf(State::kRailsSaturated);
  std::string advice = AdviseRails(w, load, action, notes);
  return w.Blame(
      action,
      {.state = State::kRailsSaturated,
       .evidence = fmt::format(
           "Rails has {:.0f} of {} threads busy, and {} waiting for up to {}. The main one is {}. "
           "A busy process uses {} of a core.",
           load.busy, w.last.rails.Sum(&RailsProcessStats::threads),
           Count(load.queue_length, "command"), FormatSeconds(load.oldest_wait), w.Pace(action),
           Percent(load.cores / load.processes)),
       .advice = std::move(advice),
       .severity = load.queue_length,
       .pool = std::move(notes)});
}

}  // namespace hawser
