#ifndef HAWSER_METRICS_MONITOR_H_
#define HAWSER_METRICS_MONITOR_H_

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "hawser/v1/admin.pb.h"
#include "metrics/diagnosis/tracker.h"
#include "metrics/snapshot.h"

namespace hawser {

// Keeps the last minutes of snapshots and the one diagnosis that the gauge, the status page, the
// admin service and the log all show. Any thread may call it.
class Monitor {
 public:
  // A `summary_interval` of zero means no summaries in the log.
  Monitor(std::function<Snapshot()> read, Duration summary_interval);

  // One thread should call it once a second, with a snapshot that has `workers_fill_cores` set.
  void Record(Snapshot snapshot) ABSL_LOCKS_EXCLUDED(mu_);

  std::string PrometheusText() const ABSL_LOCKS_EXCLUDED(mu_);
  v1::Stats Stats() const ABSL_LOCKS_EXCLUDED(mu_);
  // The last second, for a list of brokers.
  v1::BrokerInfo Brief(const std::string& name) const ABSL_LOCKS_EXCLUDED(mu_);
  v1::History History() const ABSL_LOCKS_EXCLUDED(mu_);

  // True if every worker that may run a handler is stuck in one. It takes no lock, so that a probe
  // never waits for a report.
  bool Jammed() const { return jammed_.Get(); }

 private:
  void Summarize(const Snapshot& snapshot);

  const std::function<Snapshot()> read_;
  const Duration summary_interval_;
  const Snapshot start_;

  // Only Record touches these.
  Snapshot last_summary_;
  int64_t summary_peak_ = 0;

  Cell<bool> jammed_;
  mutable Mutex mu_;
  std::vector<Snapshot> snapshots_ ABSL_GUARDED_BY(mu_);
  Tracker tracker_ ABSL_GUARDED_BY(mu_);
  std::deque<v1::Sample> samples_ ABSL_GUARDED_BY(mu_);
};

}  // namespace hawser

#endif  // HAWSER_METRICS_MONITOR_H_
