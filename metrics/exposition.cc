#include "metrics/exposition.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "base/version.h"
#include "metrics/process.h"
#include "prometheus/metric_family.h"
#include "prometheus/text_serializer.h"

namespace hawser {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;
using prometheus::MetricType;

// Builds prometheus-cpp's families straight from a snapshot. Its Registry is not used, because
// recording into that takes locks.
class Families {
 public:
  Families& Begin(MetricType type, const char* name, const char* help) {
    families_.push_back({name, help, type});
    return *this;
  }

  template <typename Number>
  void Add(Number value, Labels labels = {}) {
    prometheus::ClientMetric& metric = AddSeries(std::move(labels));
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
  }

  void Add(const Distribution& distribution, Labels labels = {}) {
    auto& histogram = AddSeries(std::move(labels)).histogram;
    histogram.sample_sum = distribution.sum;
    for (size_t i = 0; i < distribution.buckets.size(); ++i) {
      histogram.sample_count += distribution.buckets[i];
      histogram.bucket.push_back(
          {histogram.sample_count,
           i < kBucketBounds.size() ? kBucketBounds[i] : std::numeric_limits<double>::infinity()});
    }
  }

  void AddEach(const char* label, const LabelledCounts& counts) {
    for (const auto& [value, count] : counts) Add(count, {{label, value}});
  }

  Families& Gauge(const char* name, const char* help) {
    return Begin(MetricType::Gauge, name, help);
  }
  Families& Counter(const char* name, const char* help) {
    return Begin(MetricType::Counter, name, help);
  }
  Families& Histogram(const char* name, const char* help) {
    return Begin(MetricType::Histogram, name, help);
  }

  std::string Text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  prometheus::ClientMetric& AddSeries(Labels labels) {
    return families_.back().metric.emplace_back(
        prometheus::ClientMetric{.label = std::move(labels)});
  }

  std::vector<prometheus::MetricFamily> families_;
};

void AddExecutor(const ExecutorStats& pool, Families& out) {
  out.Gauge("hawser_executor_queue_length", "Commands waiting to run.").Add(pool.queue_length);
  out.Gauge("hawser_executor_queue_length_peak", "The longest the queue was in the last 60 s.")
      .Add(pool.queue_length_peak);
  out.Gauge("hawser_executor_queue_bytes", "Memory held by commands that wait or run.")
      .Add(pool.queue_bytes);
  out.Gauge("hawser_executor_active_threads", "Workers running a command.")
      .Add(pool.active_threads);
  out.Gauge("hawser_executor_threads", "Workers in the pool.").Add(pool.threads);
  out.Gauge("hawser_executor_min_threads", "The pool's floor.").Add(pool.min_threads);
  out.Gauge("hawser_executor_max_threads", "The pool's ceiling.").Add(pool.max_threads);
  out.Gauge("hawser_executor_runnable_connections",
            "Connections waiting for a worker, not for their own earlier command.")
      .Add(pool.runnable_connections);
  out.Gauge("hawser_executor_oldest_wait_seconds", "Age of the oldest waiting command.")
      .Add(pool.oldest_wait);
  out.Gauge("hawser_executor_longest_running_seconds", "Age of the oldest running handler.")
      .Add(pool.running.empty() ? 0 : pool.running.front().age);
  out.Histogram("hawser_executor_queue_wait_seconds", "Time from a command's arrival to its start.")
      .Add(pool.queue_wait);
  out.Counter("hawser_executor_worker_wait_seconds_total",
              "Time that connections have waited for a worker, summed.")
      .Add(pool.worker_wait);
  out.Gauge("hawser_paused_connections", "Connections not being read because the queue is full.")
      .Add(pool.paused_connections);

  const auto add_each = [&](Families& family, auto member) {
    for (const ActionStats& action : pool.actions) {
      family.Add(action.*member, {{"channel", action.channel}, {"action", action.action}});
    }
  };
  add_each(out.Histogram("hawser_handler_duration_seconds", "Time that a command takes to run."),
           &ActionStats::duration);
  add_each(out.Counter("hawser_handler_busy_seconds_total",
                       "Worker time used, handlers still running included."),
           &ActionStats::busy);
  add_each(
      out.Counter("hawser_handler_cpu_seconds_total", "The part of busy time spent computing."),
      &ActionStats::cpu);
}

void AddCommands(const Snapshot& snapshot, Families& out) {
  const std::vector<ActionStats>& actions = snapshot.executor.actions;
  out.Counter("hawser_commands_total", "Commands answered, and clients admitted or turned away.");
  for (const ActionStats& action : actions) {
    for (const auto& [outcome, count] : {std::pair("succeeded", action.outcomes.succeeded),
                                         {"refused", action.outcomes.refused},
                                         {"failed", action.outcomes.failed}}) {
      out.Add(count,
              {{"channel", action.channel}, {"action", action.action}, {"outcome", outcome}});
    }
  }
  out.Counter("hawser_slow_commands_total", "Those that took --slow-command or longer.");
  for (const ActionStats& action : actions) {
    out.Add(action.outcomes.slow, {{"channel", action.channel}, {"action", action.action}});
  }
  out.Histogram("hawser_command_duration_seconds", "Time from a command's arrival to its reply.")
      .Add(snapshot.commands.latency);
  out.Counter("hawser_errors_total", "Commands, calls, timer ticks and admissions that failed.")
      .AddEach("code", snapshot.commands.errors);
  out.Counter("hawser_limit_hits_total", "Times that a limit took effect.")
      .AddEach("limit", snapshot.commands.limit_hits);
}

void AddBackends(const std::vector<BackendStats>& backends, Families& out) {
  out.Gauge("hawser_backends_down", "Backends of which no address answers.")
      .Add(std::ranges::count_if(backends, &BackendStats::down));
  out.Counter("hawser_backend_calls_total", "Calls to backends, by how they went.");
  for (const auto& [outcome, member] : {std::pair("answered", &BackendStats::answered),
                                        {"erred", &BackendStats::erred},
                                        {"unreached", &BackendStats::unreached},
                                        {"timed_out", &BackendStats::timed_out}}) {
    uint64_t sum = 0;
    for (const BackendStats& backend : backends) sum += backend.*member;
    out.Add(sum, {{"outcome", outcome}});
  }
}

void AddRails(const RailsStats& rails, Families& out) {
  out.Gauge("hawser_rails_processes", "Rails processes that are attached.")
      .Add(rails.processes.size());
  out.Gauge("hawser_rails_threads", "Their threads: the most calls that Rails runs at once.")
      .Add(rails.Sum(&RailsProcessStats::threads));
  out.Gauge("hawser_rails_busy_threads", "Their threads that are running a call.")
      .Add(rails.Sum(&RailsProcessStats::running));
}

void AddHub(const HubStats& hub, Families& out) {
  out.Gauge("hawser_topics", "Topics with subscribers, history or a position.").Add(hub.topics);
  out.Gauge("hawser_subscriptions", "Subscriptions, and topics streamed by channels.")
      .Add(hub.subscriptions);
  out.Gauge("hawser_history_bytes", "Memory held by history, and by topics without subscribers.")
      .Add(hub.history_bytes);
  out.Gauge("hawser_retained_bytes", "Memory held by a lone broker's retained messages.")
      .Add(hub.retained_bytes);
  out.Counter("hawser_messages_published_total", "Messages published.").Add(hub.published);
  out.Counter("hawser_published_bytes_total", "Their encoded size.").Add(hub.published_bytes);
  out.Counter("hawser_duplicates_total", "Repeated publishes, which were not delivered again.")
      .Add(hub.duplicates);
  out.Counter("hawser_resumes_total", "Subscriptions that started from a position or a cursor.")
      .Add(hub.resumes);
  out.Counter("hawser_gaps_total", "Gaps reported to subscribers.").Add(hub.gaps);
}

void AddConnections(const ConnectionStats& connections, Families& out) {
  out.Gauge("hawser_connections", "Open streams.").Add(connections.open);
  out.Counter("hawser_connects_total", "Streams opened.").Add(connections.opened);
  out.Counter("hawser_disconnects_total", "Streams ended.")
      .AddEach("reason", connections.disconnects);
  out.Counter("hawser_connections_broken_total",
              "Admitted streams that ended other than by the client's own goodbye.")
      .Add(connections.broken);
  out.Gauge("hawser_outbound_pending_bytes", "Bytes not yet sent, summed over connections.")
      .Add(connections.pending_bytes);
  out.Gauge("hawser_outbound_memory_bytes",
            "Memory that outboxes hold; a shared message counts once.")
      .Add(connections.pending_memory_bytes);
  out.Gauge("hawser_state_bytes",
            "Memory held by connections, subscriptions and channel instances.")
      .Add(connections.state_bytes);
}

void AddTransport(const TransportStats& transport, Families& out) {
  out.Counter("hawser_messages_delivered_total", "Messages written to subscribers' sockets.")
      .Add(transport.delivered);
  out.Histogram("hawser_delivery_delay_seconds",
                "Time from the hub to the socket; a frame's messages count as its oldest.")
      .Add(transport.delivery_delay);
  out.Counter("hawser_frames_sent_total", "Frames written.").Add(transport.frames_sent);
  out.Counter("hawser_sent_bytes_total", "Their size.").Add(transport.bytes_sent);
  out.Gauge("hawser_io_threads", "Threads that read and write sockets.");
  for (const auto& [listener, threads] : transport.io)
    out.Add(threads.count, {{"listener", listener}});
  out.Counter("hawser_io_cpu_seconds_total", "CPU time of those threads.");
  for (const auto& [listener, threads] : transport.io)
    out.Add(threads.cpu, {{"listener", listener}});
  out.Counter("hawser_sockets_refused_total",
              "Sockets turned away for lack of descriptors or memory.")
      .Add(transport.sockets_refused);
}

void AddBackplane(const BackplaneStats& backplane, Families& out) {
  out.Gauge("hawser_backplane_up", "0 while Redis, or a shard of it, is away, else 1.")
      .Add(!backplane.down);
  out.Counter("hawser_backplane_outages_total", "Times that Redis was lost.")
      .Add(backplane.outages);
  out.Gauge("hawser_backplane_channels",
            "Topics, patterns and presences that are taken from Redis's log.")
      .Add(backplane.channels);
  out.Gauge("hawser_backplane_pending_bytes", "Publishes that Redis has not answered yet.")
      .Add(backplane.pending_bytes);
  out.Histogram("hawser_backplane_round_trip_seconds",
                "Time that Redis takes over a batch of publishes.")
      .Add(backplane.round_trip);
  out.Gauge(
         "hawser_backplane_delay_seconds",
         "Age of the oldest unanswered publish, or how far behind the log is read if that is more.")
      .Add(std::max(backplane.oldest_wait, backplane.probe_delay));
  out.Counter("hawser_backplane_full_total", "Batches of publishes refused for lack of memory.")
      .Add(backplane.refused_as_full);
  out.Counter("hawser_backplane_catch_ups_total", "Reads of Redis's history to fill a hole.")
      .Add(backplane.catch_ups);
}

void AddFiles(const Snapshot& snapshot, Families& out) {
  const auto add_each = [](Families& family, const auto& sources, auto member) {
    for (const auto& each : sources) family.Add(each.*member, {{"source", each.source}});
  };
  add_each(out.Counter("hawser_reload_failures_total", "Times that changed files were refused."),
           snapshot.reloads, &ReloadStats::failures);
  add_each(
      out.Gauge("hawser_reload_failing", "1 while the last good version serves in their place."),
      snapshot.reloads, &ReloadStats::failing);
  add_each(out.Gauge("hawser_certificate_expiry_timestamp_seconds",
                     "When the certificate in use expires, in Unix time."),
           snapshot.certificates, &CertificateStats::expiry);
  add_each(out.Gauge("hawser_certificate_lifetime_seconds", "How long it is valid for in all."),
           snapshot.certificates, &CertificateStats::lifetime);
}

void AddDiagnosis(std::span<const Finding> findings, Families& out) {
  out.Gauge("hawser_diagnosis", "1 for each state that holds now, else 0.");
  for (const StateName& name : kStateNames) {
    const auto holds = [&](const Finding& finding) { return &NameOf(finding.state) == &name; };
    out.Add(std::count_if(findings.begin(), findings.end(), holds),
            {{"state", std::string(name.label)}});
  }
}

void AddProcess(const Snapshot& snapshot, double start_unix_seconds, Families& out) {
  const ProcessStats process = ProcessStats::Read();
  out.Gauge("hawser_build_info", "Always 1.").Add(1, {{"version", kVersion}});
  out.Gauge("hawser_cpu_cores", "Cores that the process may use.").Add(snapshot.cores);
  out.Counter("hawser_cpu_wait_seconds_total", "Time that its threads have waited for a core.")
      .Add(snapshot.core_wait);
  out.Gauge("hawser_memory_budget_bytes", "The most memory that clients can make the broker take.")
      .Add(snapshot.memory_budget);
  out.Counter("process_cpu_seconds_total", "User and system CPU time.").Add(snapshot.cpu);
  out.Gauge("process_resident_memory_bytes", "Resident memory.").Add(process.resident_bytes);
  out.Gauge("process_virtual_memory_bytes", "Virtual memory.").Add(process.virtual_bytes);
  out.Gauge("process_open_fds", "Open descriptors.").Add(process.open_descriptors);
  out.Gauge("process_max_fds", "Their limit.").Add(process.max_descriptors);
  out.Gauge("process_start_time_seconds", "When the broker started, in Unix time.")
      .Add(start_unix_seconds);
}

}  // namespace

std::string ToPrometheusText(const Snapshot& snapshot, std::span<const Finding> findings,
                             double start_unix_seconds) {
  Families out;
  AddDiagnosis(findings, out);
  AddExecutor(snapshot.executor, out);
  AddCommands(snapshot, out);
  AddHub(snapshot.hub, out);
  AddConnections(snapshot.connections, out);
  AddTransport(snapshot.transport, out);
  AddBackplane(snapshot.backplane, out);
  AddBackends(snapshot.backends, out);
  AddRails(snapshot.rails, out);
  AddFiles(snapshot, out);
  AddProcess(snapshot, start_unix_seconds, out);
  return out.Text();
}

}  // namespace hawser
