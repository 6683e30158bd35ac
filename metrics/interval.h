#ifndef HAWSER_METRICS_INTERVAL_H_
#define HAWSER_METRICS_INTERVAL_H_

#include <algorithm>
#include <cstddef>

#include "metrics/snapshot.h"

namespace hawser {

// What happened between two snapshots, which must outlive it. Rates are per second.
class Interval {
 public:
  // One action's use of the pool.
  struct Load {
    size_t action = 0;
    double rate = 0;     // Of the calls that finished.
    double mean = 0;     // How long those took; 0 if there were none.
    double workers = 0;  // How many it kept busy.
    double cores = 0;
    double successes = 0;  // Both of the commands that were answered.
    double errors = 0;
  };

  Interval(const Snapshot& first, const Snapshot& last) : first(first), last(last) {}

  double seconds() const { return ToSeconds(last.time - first.time); }

  // `read` takes a counter from a snapshot.
  template <typename Read>
  double Change(const Read& read) const {
    return static_cast<double>(read(last)) - static_cast<double>(read(first));
  }
  template <typename Read>
  double Rate(const Read& read) const {
    return OverTime(Change(read));
  }

  Load LoadOf(size_t action) const;
  // The actions that used the pool, the busiest first.
  std::vector<Load> Loads() const;

  Distribution queue_wait() const { return last.executor.queue_wait - first.executor.queue_wait; }
  // A quantile of the queue wait.
  double Wait(double fraction) const;
  // Histograms see only what has finished, and go quiet in a jam. So these take the commands that
  // are still waiting into account. admin.proto's Sample describes the last three.
  double OldestUnanswered() const;
  double OldestWait() const {
    return std::max(last.executor.oldest_wait, last.backplane.oldest_wait);
  }
  double WaitP99() const { return std::max(Wait(0.99), OldestWait()); }
  double ReplyP99() const;
  Distribution delivery_delay() const {
    return last.transport.delivery_delay - first.transport.delivery_delay;
  }
  double commands() const { return OverTime(static_cast<double>(queue_wait().count())); }
  double errors() const;
  double queue_growth() const {
    return Rate([](const Snapshot& s) { return s.executor.queue_length; });
  }
  double cores_used() const {
    return Rate([](const Snapshot& s) { return s.cpu; });
  }
  double cores_awaited() const {
    return Rate([](const Snapshot& s) { return s.core_wait; });
  }
  // From 0 to 1, of the busiest listener: another's idle threads are no help to it.
  double io_load() const {
    double most = 0;
    for (const auto& [listener, threads] : last.transport.io) {
      const double cores = Rate([&](const Snapshot& s) { return s.transport.io.at(listener).cpu; });
      most = std::max(most, cores / static_cast<double>(threads.count));
    }
    return most;
  }

  const Snapshot& first;
  const Snapshot& last;

 private:
  double OverTime(double amount) const { return seconds() > 0 ? amount / seconds() : 0; }
};

// All zero in a snapshot from before the action was added.
const ActionStats& ActionOf(const Snapshot& snapshot, size_t action);

// How many of the observations are certainly above that value.
uint64_t CountAbove(const Distribution& distribution, double seconds);

// Estimates the value below which that fraction of the observations lie; 0 if there are none.
double Quantile(const Distribution& distribution, double fraction);

}  // namespace hawser

#endif  // HAWSER_METRICS_INTERVAL_H_
