// Whether Redis does its part.
#include <algorithm>

#include "base/units.h"
#include "fmt/core.h"
#include "metrics/diagnosis/rules.h"
#include "metrics/diagnosis/streak.h"

namespace hawser {
namespace {

// How long Redis took in that second, by the worst of three measures.
double DelayIn(const Interval& second) {
  const BackplaneStats& now = second.last.backplane;
  const Distribution trips = now.round_trip - second.first.backplane.round_trip;
  return std::max({now.oldest_wait, now.probe_delay, trips.mean()});
}

}  // namespace

Verdict BackplaneDown(const Window& w) {
  const BackplaneStats& redis = w.last.backplane;
  // One that accepts connections and then refuses the work is up in most snapshots.
  const double outages = w.Last(3).Change([](const Snapshot& s) { return s.backplane.outages; });
  if (!redis.down && outages < 2) return {};
  return Finding{.state = State::kBackplaneDown,
                 .evidence = redis.outage + ". Publishes fail, and new subscriptions wait.",
                 .advice =
                     "Restore Redis, or the way to it. Connections stay up, and the broker "
                     "recovers by itself.",
                 .severity = w.errors(),
                 .culprit = "Redis"};
}

Verdict BackplaneFull(const Window& w) {
  const auto streak = FindStreak(w, 0.01, [](const Snapshot& s) {
    return Tally{s.backplane.refused_as_full, s.backplane.round_trip.count()};
  });
  if (!streak) return {};
  return Finding{
      .state = State::kBackplaneFull,
      .evidence = fmt::format("Redis is at its maxmemory, and refuses {} of the batches of "
                              "publishes; {} commands fail.",
                              Percent(streak->share()), PerSecond(streak->span.errors())),
      .advice =
          "Raise its maxmemory, or delete what else fills it. To keep less there in future, "
          "lower --redis-max-size.",
      .severity = w.errors(),
      .culprit = "Redis"};
}

Verdict BackplaneSlow(const Window& w) {
  int slow_seconds = 0;
  double worst = 0;
  for (size_t ago = 0; ago < std::min<size_t>(5, w.depth()); ++ago) {
    const double delay = DelayIn(w.SecondEnding(ago));
    if (delay >= w.Bar(State::kBackplaneSlow, w.slow_after / 4)) ++slow_seconds;
    if (ago < Window::kSnapshots) worst = std::max(worst, delay);
  }
  if (slow_seconds < 4) return {};
  return Finding{
      .state = State::kBackplaneSlow,
      .evidence = fmt::format(
          "Redis takes up to {} to answer. This broker publishes {}, and {} waits for it.",
          FormatSeconds(worst),
          PerSecond(w.Rate([](const Snapshot& s) { return s.backplane.published; })),
          FormatSize(static_cast<double>(w.last.backplane.pending_bytes))),
      .advice =
          "Look at Redis's SLOWLOG, its CPU and the network to it. If others keep it busy, "
          "give Hawser a Redis of its own. More workers cannot help.",
      .severity = worst,
      .culprit = "Redis"};
}

}  // namespace hawser
