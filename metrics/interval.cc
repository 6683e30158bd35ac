#include "metrics/interval.h"

#include <algorithm>

namespace hawser {

Interval::Load Interval::LoadOf(size_t action) const {
  const ActionStats none;
  const auto of = [&](const Snapshot& snapshot) -> const ActionStats& {
    return action < snapshot.executor.actions.size() ? snapshot.executor.actions[action] : none;
  };
  const Distribution calls = of(last).duration - of(first).duration;
  const auto count = static_cast<double>(calls.count());
  return {.action = action,
          .rate = PerSecond(count),
          .mean = count > 0 ? calls.sum / count : 0,
          .workers = PerSecond(of(last).busy - of(first).busy),
          .cores = PerSecond(of(last).cpu - of(first).cpu)};
}

std::vector<Interval::Load> Interval::Loads() const {
  std::vector<Load> loads;
  for (size_t action = 0; action < last.executor.actions.size(); ++action) {
    if (const Load load = LoadOf(action); load.rate > 0 || load.workers > 0) loads.push_back(load);
  }
  std::sort(loads.begin(), loads.end(),
            [](const Load& a, const Load& b) { return a.workers > b.workers; });
  return loads;
}

double Interval::Wait(double fraction) const {
  const double estimate = Quantile(queue_wait(), fraction);
  // In a wide bucket, the estimate can be far above any wait that really happened.
  return seconds() <= 3 ? std::min(estimate, last.executor.longest_recent_wait) : estimate;
}

// As Prometheus does it: linearly within the bucket.
double Quantile(const Distribution& distribution, double fraction) {
  double rank = fraction * static_cast<double>(distribution.count());
  if (rank == 0) return 0;
  for (size_t i = 0; i < kBucketBounds.size(); ++i) {
    const auto count = static_cast<double>(distribution.buckets[i]);
    const double low = i == 0 ? 0 : kBucketBounds[i - 1];
    if (rank <= count) return low + (kBucketBounds[i] - low) * rank / count;
    rank -= count;
  }
  return kBucketBounds.back();
}

}  // namespace hawser
