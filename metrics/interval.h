#ifndef HAWSER_METRICS_INTERVAL_H_
#define HAWSER_METRICS_INTERVAL_H_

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
  };

  Interval(const Snapshot& first, const Snapshot& last) : first(first), last(last) {}

  double seconds() const { return ToSeconds(last.time - first.time); }

  // `read` takes a counter from a snapshot.
  template <typename Read>
  double Rate(const Read& read) const {
    return PerSecond(static_cast<double>(read(last)) - static_cast<double>(read(first)));
  }

  Load LoadOf(size_t action) const;
  // The actions that used the pool, the busiest first.
  std::vector<Load> Loads() const;

  Distribution queue_wait() const { return last.executor.queue_wait - first.executor.queue_wait; }
  // A quantile of the queue wait.
  double Wait(double fraction) const;
  Distribution delivery_delay() const {
    return last.transport.delivery_delay - first.transport.delivery_delay;
  }
  double commands() const { return PerSecond(static_cast<double>(queue_wait().count())); }
  double queue_growth() const {
    return Rate([](const Snapshot& s) { return s.executor.queue_length; });
  }
  double cores_used() const {
    return Rate([](const Snapshot& s) { return s.cpu; });
  }
  // From 0 to 1.
  double io_load() const {
    return Rate([](const Snapshot& s) { return s.transport.io_cpu; }) /
           static_cast<double>(last.transport.io_threads);
  }

  const Snapshot& first;
  const Snapshot& last;

 private:
  double PerSecond(double amount) const { return seconds() > 0 ? amount / seconds() : 0; }
};

// Estimates the value below which that fraction of the observations lie; 0 if there are none.
double Quantile(const Distribution& distribution, double fraction);

}  // namespace hawser

#endif  // HAWSER_METRICS_INTERVAL_H_
