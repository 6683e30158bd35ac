#ifndef HAWSER_METRICS_SNAPSHOT_H_
#define HAWSER_METRICS_SNAPSHOT_H_

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "metrics/instruments.h"

// The broker's counters and gauges at one moment. Everything that an operator sees is derived from
// these. Times are in seconds.
namespace hawser {

inline constexpr int kMostWorkers = 4096;

// How commands were answered.
struct OutcomeCounts {
  uint64_t errors() const { return refused + failed; }
  uint64_t all() const { return succeeded + errors(); }

  OutcomeCounts operator-(const OutcomeCounts& earlier) const {
    return {succeeded - earlier.succeeded, refused - earlier.refused, failed - earlier.failed,
            slow - earlier.slow};
  }

  uint64_t succeeded = 0;
  uint64_t refused = 0;  // The client asked for what it cannot have.
  uint64_t failed = 0;   // Any other error.
  uint64_t slow = 0;     // Of all three.
};

struct ActionStats {
  std::string channel;
  std::string action;
  bool built_in = false;
  int64_t max_workers = 0;  // Its channel's cap.
  Distribution duration;
  double busy = 0;  // Both include the handlers that are still running.
  double cpu = 0;
  bool admits = false;  // Its outcomes are those of clients that want in.
  OutcomeCounts outcomes;
  std::string last_error;  // A gRPC code or a limit's option, so never a client's text.
  uint64_t last_error_connection = 0;
  uint64_t error_handovers = 0;  // Errors on another connection than the error before.
  bool in_rails = false;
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
  double worker_wait = 0;          // What connections have waited for a worker, summed.
  uint64_t catch_ups = 0;          // Times that the last of those waiting for a worker got one.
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
  uint64_t duplicates = 0;
  uint64_t resumes = 0;
  uint64_t gaps = 0;
  uint64_t evictions = 0;
  int64_t retained_bytes = 0;
  uint64_t retained_evictions = 0;
};

// Of the receipts by which the message log knows a repeated publish.
struct ReceiptStats {
  uint64_t duplicates = 0;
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

// The connections that have commands waiting, and are half of --slow-command behind.
struct OldQueues {
  int64_t connections = 0;
  int64_t commands = 0;
  Offender longest;
  double age_of_longest = 0;  // Since the frame that it is at arrived.
};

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
  OldQueues old_queues;
  uint64_t broken = 0;  // Admitted, and then ended other than by their own goodbye.
  uint64_t kicked = 0;
  LabelledCounts disconnects;
};

struct CommandStats {
  double slow_after = 1;      // --slow-command.
  Distribution latency;       // From arrival to reply.
  double longest_recent = 0;  // The same, of those answered in the last few seconds.
  LabelledCounts errors;
  LabelledCounts limit_hits;
  // Clients that wanted in. Unary calls are apart, or their number could hide what streams suffer.
  OutcomeCounts stream_admissions;
  OutcomeCounts call_admissions;
  LabelledCounts refusals;  // Of both, by cause as in ActionStats::last_error.
};

struct BackendStats {
  std::string channel;  // "broker" for the connect backend, as in its action's name.
  bool down = false;    // No address answers.
  double timeout = 0;
  uint64_t answered = 0;
  uint64_t erred = 0;  // It answered with a gRPC error.
  uint64_t unreached = 0;
  uint64_t timed_out = 0;
};

// One attached `hawser-rails`.
struct RailsProcessStats {
  uint64_t id = 0;
  bool draining = false;
  int64_t threads = 0;
  int64_t running = 0;  // Calls.
  uint64_t calls = 0;   // That have started.
  double busy = 0;      // Of its threads, summed. It includes the calls that are still running.
  double cpu = 0;
  int64_t queue_length = 0;
  int64_t waiting_clients = 0;  // They have commands waiting, and none running.
  double oldest_wait = 0;       // Of those.
};

struct RailsStats {
  int64_t Sum(int64_t RailsProcessStats::* member) const {
    int64_t sum = 0;
    for (const RailsProcessStats& process : processes) sum += process.*member;
    return sum;
  }

  std::vector<RailsProcessStats> processes;
  uint64_t arrived = 0;      // Clients.
  uint64_t turned_away = 0;  // Because no process could take them.
};

// Of one I/O thread or listener, or the sum over them all.
struct TransportStats {
  struct Threads {
    int64_t count = 0;
    double cpu = 0;
  };

  TransportStats& operator+=(const TransportStats& other) {
    for (const auto& [listener, threads] : other.io) {
      io[listener].count += threads.count;
      io[listener].cpu += threads.cpu;
    }
    sockets_refused += other.sockets_refused;
    delivered += other.delivered;
    frames_sent += other.frames_sent;
    bytes_sent += other.bytes_sent;
    delivery_delay += other.delivery_delay;
    return *this;
  }

  std::map<std::string, Threads> io;  // By listener.
  uint64_t sockets_refused = 0;
  uint64_t delivered = 0;
  uint64_t frames_sent = 0;
  uint64_t bytes_sent = 0;
  Distribution delivery_delay;
};

// Of the message log on Redis, which the metrics call the backplane.
struct BackplaneStats {
  bool down = false;
  std::string outage;  // The cause of this outage, or of the last.
  uint64_t outages = 0;
  uint64_t catch_ups = 0;
  int64_t channels = 0;
  int64_t pending_bytes = 0;
  uint64_t published = 0;
  uint64_t published_bytes = 0;
  Distribution round_trip;       // Of each batch of publishes.
  uint64_t refused_as_full = 0;  // Batches.
  uint64_t retained_evictions = 0;
  double oldest_wait = 0;  // Of the publishes that it has not answered.
  double probe_delay = 0;  // How long a message takes to come back from it.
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
  double cpu = 0;        // Of the process.
  double core_wait = 0;  // What its threads have waited for a core, summed.
  double cores = 0;
  bool draining = false;
  bool workers_fill_cores = false;  // As many workers are computing as there are cores.
  ExecutorStats executor;
  HubStats hub;
  ConnectionStats connections;
  CommandStats commands;
  TransportStats transport;
  BackplaneStats backplane;
  std::vector<BackendStats> backends;
  RailsStats rails;
  double memory_budget = 0;
  std::vector<ReloadStats> reloads;
  std::vector<CertificateStats> certificates;
};

}  // namespace hawser

#endif  // HAWSER_METRICS_SNAPSHOT_H_
