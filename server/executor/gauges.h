#ifndef HAWSER_SERVER_EXECUTOR_GAUGES_H_
#define HAWSER_SERVER_EXECUTOR_GAUGES_H_

#include <sys/types.h>

#include <array>
#include <atomic>
#include <ctime>
#include <deque>
#include <string>

#include "base/clock.h"
#include "base/mutex.h"
#include "metrics/instruments.h"
#include "metrics/recent_peak.h"
#include "metrics/snapshot.h"
#include "server/executor/job.h"

namespace hawser {

// What one worker is running. The worker writes it, and any thread may read it.
struct alignas(64) Activity {
  std::atomic<Time> started{};  // Zero between steps. Written last, and cleared first.
  Cell<StepKind*> kind;
  Cell<uint64_t> connection;
  Cell<Duration> cpu_at_start;
  Cell<clockid_t> cpu_clock;
  Cell<pid_t> thread;
};

// The executor's state as the outside sees it. The executor keeps it current under its own lock;
// reading takes no lock that a worker ever holds.
class ExecutorGauges {
 public:
  StepKind& AddStepKind(std::string channel, std::string name, Lane& lane) ABSL_LOCKS_EXCLUDED(mu_);

  ExecutorStats Read() const ABSL_LOCKS_EXCLUDED(mu_);

  // True if at least `count` workers are computing, or would be if they had a core.
  bool AreComputing(double count) const;

  Gauge queue_length;
  Gauge queue_bytes;
  Gauge runnable;
  Gauge paused;
  Counter pauses_for_length;
  Counter pauses_for_bytes;
  Gauge active;
  Gauge threads;
  Gauge min_threads;
  Gauge max_threads;
  Cell<Time> oldest_arrival;  // Zero if nothing waits.
  RecentPeak queue_peak;
  RecentPeak wait_peak_ns;
  Gauge worker_wait_ns;
  Counter catch_ups;
  Histogram queue_wait;
  std::array<Activity, kMostWorkers> activities;
  Gauge activities_used;

 private:
  // A step that ends in mid-read is missed by that read. These keep totals from going backwards.
  struct Reported {
    double busy = 0;
    double cpu = 0;
  };

  void AddRunning(ExecutorStats& stats) const;

  mutable Mutex mu_;
  std::deque<StepKind> kinds_ ABSL_GUARDED_BY(mu_);
  mutable std::deque<Reported> reported_ ABSL_GUARDED_BY(mu_);
};

}  // namespace hawser

#endif  // HAWSER_SERVER_EXECUTOR_GAUGES_H_
