// Whether workers are lacking, and how many would do. steps.h makes that safe to try.
#include <algorithm>
#include <cmath>

#include "base/units.h"
#include "fmt/core.h"
#include "metrics/diagnosis/rules.h"
#include "metrics/diagnosis/steps.h"

namespace hawser {
namespace {

constexpr double kHeadroom = 1.25;
constexpr size_t kLongestMeasure = 15;

// What the busiest action asks of the pool.
struct Demand {
  double arrivals = 0;  // A second.
  double workers = 0;   // With those that the other actions need.
  double growth = 0;    // Of its queue, as a share of what the pool gets done.
};

double StartRate(const Interval& span, size_t action) {
  return span.Rate([&](const Snapshot& s) {
    return ActionOf(s, action).duration.count() +
           std::ranges::count(s.executor.running, action, &RunningHandler::action);
  });
}

// Which action a waiting command is for is known only when its turn comes, so the queue's growth is
// put down to the actions in proportion to how often they start.
Demand DemandOf(const Interval& span, const PoolNotes& notes, const Trial& trial) {
  const double starts = StartRate(span, notes.action);
  double other_starts = 0;
  double other_workers = 0;
  for (const Interval::Load& load : span.Loads()) {
    if (load.action == notes.action || notes.capped) continue;
    if (!ActionOf(span.last, load.action).built_in) other_starts += StartRate(span, load.action);
    other_workers += load.workers;
  }
  const double capacity = trial.workers / trial.mean;
  const double growth = span.queue_growth() * capacity / (capacity + other_starts);
  const double arrivals = std::max(starts + growth, 0.0);
  return {arrivals, arrivals / capacity * (trial.workers + other_workers), growth / capacity};
}

// Starts the notes afresh if the trouble is another than they are about.
void FindBottleneck(const Window& w, PoolNotes& notes) {
  const Interval::Load& top = w.Busiest(State::kPoolTooSmall);
  const ActionStats& stats = w.pool.actions[top.action];
  double channel_workers = 0;
  for (const Interval::Load& load : w.loads) {
    if (w.pool.actions[load.action].channel == stats.channel) channel_workers += load.workers;
  }
  const bool capped =
      stats.max_workers < w.pool.max_threads &&
      channel_workers > (notes.capped ? 0.6 : 0.9) * static_cast<double>(stats.max_workers);
  if (top.action != notes.action || capped != notes.capped) {
    notes = {.action = top.action, .capped = capped};
  }
}

// Handlers that hang, or calls that mostly fail, are not cured by running more of them.
bool WouldGrowthServe(const Window& w, const Interval& span, size_t action, const Trial& trial) {
  const auto overdue = std::ranges::count_if(w.pool.running, [&](const RunningHandler& handler) {
    return handler.age > std::max(5.0, 2 * trial.mean);
  });
  return 2 * overdue < w.pool.threads && trial.error_share < 0.5 &&
         trial.mean * span.LoadOf(action).rate >= trial.workers / 4 && trial.mean > 0;
}

std::optional<std::string> FutileStep(const Window& w, const PoolNotes& notes, int64_t limit) {
  const auto present = notes.trials.find(limit);
  for (auto smaller = present == notes.trials.begin() ? present : std::prev(present);
       smaller->first <= limit && std::next(smaller) != notes.trials.end(); ++smaller) {
    const auto larger = std::next(smaller);
    if (!WasFutile(smaller->second, larger->second)) continue;
    return fmt::format(
        "{} fills the pool, but growing from {} to {} workers did not raise its "
        "successes; they are at {}, and each call takes {}.",
        w.Name(notes.action), smaller->first, larger->first, PerSecond(present->second.successes),
        FormatSeconds(present->second.mean));
  }
  return std::nullopt;
}

std::string AdviseGrowth(const Window& w, PoolNotes& notes, double wanted, bool need_is_known) {
  ChooseStep(w, notes, wanted, need_is_known);
  if (notes.advised > LimitOf(w.last, notes)) return SetLimit(notes, notes.advised);
  return fmt::format(
      "No larger pool is safe to try: its calls could time out, or it is as large as "
      "it can be. Make {} faster, or add nodes.",
      w.Name(notes.action));
}

// A queue wavers too, so it must have fallen by more than chance explains, or ever since a step.
std::optional<double> SecondsToCatchUp(const Window& w, const Interval& span,
                                       const PoolNotes& notes, const Trial& trial) {
  const auto queue = static_cast<double>(w.pool.queue_length);
  double peak = queue;
  for (const Snapshot& s : std::span(&span.first, &span.last)) {
    peak = std::max(peak, static_cast<double>(s.executor.queue_length));
  }
  const bool was_catching_up = w.Held(State::kPoolTooSmall) != nullptr && notes.advised == 0;
  const bool falls = was_catching_up || peak - queue > 3 * std::sqrt(peak) ||
                     (notes.growth_has_helped && span.queue_growth() < -0.05 * trial.successes);
  const double pace =
      -w.Last(std::max(Window::kSnapshots, static_cast<size_t>(2 * trial.mean))).queue_growth();
  if (!falls || pace <= 0 || queue / pace > (was_catching_up ? 120 : 60)) return std::nullopt;
  return queue / pace;
}

Finding Advise(const Window& w, const Interval& span, PoolNotes& notes) {
  const int64_t limit = LimitOf(w.last, notes);
  const Trial trial = notes.trials[limit];
  if (std::optional<std::string> evidence = FutileStep(w, notes, limit)) {
    return {.evidence = *std::move(evidence),
            .advice =
                "More workers will not help, and fewer may do better. Its calls queue for one "
                "lock, connection or backend: fix that."};
  }
  const std::string takes =
      fmt::format("{} takes {}", w.Name(notes.action), FormatSeconds(trial.mean));
  const Demand demand = DemandOf(span, notes, trial);
  if (demand.growth > 0.1 && w.queue_growth() > 0) {
    // One more, for the thread that handlers never get.
    const double wanted = std::max(kHeadroom * demand.workers, demand.workers + 2);
    return {.evidence = fmt::format("{} and arrives at {}, which needs {}; the {} is {}.", takes,
                                    PerSecond(demand.arrivals), Count(demand.workers, "worker"),
                                    LimitName(notes), limit),
            .advice = AdviseGrowth(w, notes, wanted, /*need_is_known=*/true)};
  }
  // The queue is not growing: the burst is over, or clients wait for replies or are paused, which
  // hides how much they would send.
  const std::string evidence =
      fmt::format("{} and succeeds at {}; {} and {} wait for a worker, and the {} is {}.", takes,
                  PerSecond(trial.successes), Count(w.pool.runnable_connections, "connection"),
                  Count(w.pool.queue_length, "command"), LimitName(notes), limit);
  if (const std::optional<double> left = SecondsToCatchUp(w, span, notes, trial)) {
    notes.advised = 0;
    return {.evidence = fmt::format("{} The queue should be empty in about {}.", evidence,
                                    Count(std::ceil(*left), "second")),
            .advice = "Wait: the pool is catching up."};
  }
  const auto wanted = static_cast<double>(limit + w.pool.runnable_connections + 1);
  return {.evidence = evidence, .advice = AdviseGrowth(w, notes, wanted, /*need_is_known=*/false)};
}

}  // namespace

Verdict PoolTooSmall(const Window& w) {
  PoolNotes notes = w.NotesOf(State::kPoolTooSmall);
  if (Verdict review = ReviewStep(w, notes)) return review;
  if (!w.Always(Starved) || w.loads.empty()) return {};

  FindBottleneck(w, notes);
  const int64_t limit = LimitOf(w.last, notes);
  const size_t full_for = w.RunOf([&](const Snapshot& s) {
    return Starved(s) && LimitOf(s, notes) == limit &&
           (notes.capped || s.executor.threads >= limit);
  });
  if (full_for < Window::kSnapshots) return {};  // An elastic pool is still growing.
  const Interval span = w.Last(std::min(full_for - 1, kLongestMeasure));
  const Trial trial = Measure(span, notes.action);
  if (!WouldGrowthServe(w, span, notes.action, trial)) return {};

  notes.trials[limit] = trial;
  Finding finding = Advise(w, span, notes);
  finding.state = State::kPoolTooSmall;
  finding.severity = static_cast<double>(w.pool.queue_length);
  finding.pool = std::move(notes);
  return w.Blame(finding.pool.action, finding);
}

}  // namespace hawser
