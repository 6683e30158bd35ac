#ifndef HAWSER_METRICS_SNAPSHOT_H_
#define HAWSER_METRICS_SNAPSHOT_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "metrics/instruments.h"

// The broker's counters and gauges at one moment. Everything that an operator sees is derived from
// these. Times are in seconds.
namespace hawser {

struct ActionStats {
  std::string channel;
  std::string action;
  bool built_in = false;
  int64_t max_workers = 0;  // Its channel's cap.
  Distribution duration;
  double busy = 0;  // Both include the handlers that are still running.
  double cpu = 0;
};

struct RunningHandler {
  size_t action = 0;  // An index into ExecutorStats::actions.
  uint64_t connection = 0;
  double age = 0;
};

struct ExecutorStats {
  int64_t queue_length = 0;
  int64_t queue_length_peak = 0;         // In the last minute.
  int64_t queue_length_recent_peak = 0;  // In the last second or two.
  int64_t queue_bytes = 0;
  int64_t runnable_connections = 0;
  int64_t paused_connections = 0;
  int64_t active_threads = 0;
  int64_t threads = 0;
  int64_t min_threads = 0;
  int64_t max_threads = 0;
  double oldest_wait = 0;
  double longest_recent_wait = 0;  // Of the commands that started in the last few seconds.
  Distribution queue_wait;
  std::vector<ActionStats> actions;     // Only ever grows, so indexes hold across snapshots.
  std::vector<RunningHandler> running;  // Oldest first.
};

struct HubStats {
  int64_t topics = 0;
  int64_t subscriptions = 0;
  int64_t history_bytes = 0;
  uint64_t published = 0;
  uint64_t published_bytes = 0;
  uint64_t resumes = 0;
  uint64_t gaps = 0;
  uint64_t evictions = 0;
};

// A count for each value of a label.
using LabelledCounts = std::vector<std::pair<std::string, uint64_t>>;

// A connection that stands out, and by how much.
struct Offender {
  uint64_t connection = 0;
  int64_t amount = 0;
};

// A connection lags when a message this old is still being written to it, and is stalled when one
// write has taken this long.
inline constexpr double kLaggingSeconds = 0.5;
inline constexpr double kStalledSeconds = 2;

struct ConnectionStats {
  static constexpr size_t kOffendersKept = 3;

  int64_t open = 0;
  uint64_t opened = 0;
  int64_t pending_bytes = 0;         // Summed over connections.
  int64_t pending_memory_bytes = 0;  // With a shared message counted once.
  int64_t state_bytes = 0;
  uint64_t cut_as_slow = 0;
  int64_t receiving = 0;  // Subscribers that were lately sent something, or wait for it.
  int64_t lagging = 0;
  int64_t stalled = 0;                // These lag too.
  std::vector<Offender> most_unsent;  // Of those that lag.
  Offender most_queued;
  LabelledCounts disconnects;
  LabelledCounts errors;
  LabelledCounts limit_hits;
};

struct TransportStats {
  int64_t io_threads = 0;
  uint64_t sockets_refused = 0;
  double io_cpu = 0;
  uint64_t delivered = 0;
  uint64_t frames_sent = 0;
  uint64_t bytes_sent = 0;
  Distribution delivery_delay;
};

struct BackplaneStats {
  std::string outage;  // Its cause; empty if there is none.
  uint64_t outages = 0;
  uint64_t catch_ups = 0;
  int64_t channels = 0;
  int64_t pending_bytes = 0;
  uint64_t published = 0;
  uint64_t published_bytes = 0;
  Distribution round_trip;
};

// The config file, or the files of one credential.
struct ReloadStats {
  std::string source;
  uint64_t failures = 0;
  bool failing = false;  // What is on disk is not what is in use.
};

struct CertificateStats {
  std::string source;
  double expiry = 0;  // In Unix time. Both are infinite if there is no certificate.
  double lifetime = 0;
};

struct Snapshot {
  Time time;
  double unix_seconds = 0;
  double cpu = 0;  // Of the process.
  double cores = 0;
  bool workers_fill_cores = false;  // As many workers are computing as there are cores.
  ExecutorStats executor;
  HubStats hub;
  ConnectionStats connections;
  TransportStats transport;
  BackplaneStats backplane;
  int64_t backends_down = 0;
  double memory_budget = 0;
  std::vector<ReloadStats> reloads;
  std::vector<CertificateStats> certificates;
};

}  // namespace hawser

#endif  // HAWSER_METRICS_SNAPSHOT_H_
