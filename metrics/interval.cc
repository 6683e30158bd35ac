#include "metrics/interval.h"

#include <algorithm>

namespace hawser {

const ActionStats& ActionOf(const Snapshot& snapshot, size_t action) {
  static const ActionStats& none = *new ActionStats;
  return action < snapshot.executor.actions.size() ? snapshot.executor.actions[action] : none;
}

Interval::Load Interval::LoadOf(size_t action) const {
  const ActionStats& before = ActionOf(first, action);
  const ActionStats& after = ActionOf(last, action);
  const Distribution calls = after.duration - before.duration;
  const OutcomeCounts outcomes = after.outcomes - before.outcomes;
  return {.action = action,
          .rate = OverTime(static_cast<double>(calls.count())),
          .mean = calls.mean(),
          .workers = OverTime(after.busy - before.busy),
          .cores = OverTime(after.cpu - before.cpu),
          .successes = OverTime(static_cast<double>(outcomes.succeeded)),
          .errors = OverTime(static_cast<double>(outcomes.errors()))};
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

double Interval::OldestUnanswered() const {
  const std::vector<RunningHandler>& running = last.executor.running;
  return std::max(OldestWait(), running.empty() ? 0 : running.front().age);
}

double Interval::ReplyP99() const {
  const Distribution answered = last.commands.latency - first.commands.latency;
  if (answered.count() == 0) return OldestUnanswered();
  const double estimate = Quantile(answered, 0.99);
  return std::max(seconds() <= 3 ? std::min(estimate, last.commands.longest_recent) : estimate,
                  WaitP99());
}

double Interval::errors() const {
  return Rate([](const Snapshot& s) {
    uint64_t sum = 0;
    for (const auto& [code, count] : s.commands.errors) sum += count;
    return sum;
  });
}

uint64_t CountAbove(const Distribution& distribution, double seconds) {
  uint64_t count = 0;
  for (size_t i = 0; i < kBucketBounds.size(); ++i) {
    if (kBucketBounds[i] >= seconds) count += distribution.buckets[i + 1];
  }
  return count;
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
