#include "metrics/report.h"

#include <cmath>

#include "proto/connection_id.h"

namespace hawser {
namespace {

// Four significant digits are plenty, and keep the JSON short.
double Round(double value) {
  if (value <= 0) return 0;
  const double scale = std::pow(10, 3 - std::floor(std::log10(value)));
  return scale > 1 ? std::round(value * scale) / scale : std::round(value);
}

v1::Finding ToProto(const Finding& finding) {
  v1::Finding proto;
  proto.set_state(std::string(NameOf(finding.state).label));
  proto.set_title(std::string(NameOf(finding.state).title));
  proto.set_evidence(finding.evidence);
  proto.set_advice(finding.advice);
  return proto;
}

}  // namespace

v1::Incident ToProto(const Incident& incident) {
  v1::Incident proto;
  *proto.mutable_finding() = ToProto(incident.worst);
  proto.mutable_finding()->clear_advice();
  proto.set_start_unix_seconds(incident.began);
  proto.set_end_unix_seconds(incident.ended);
  proto.set_worst_unix_seconds(incident.worst_at);
  proto.set_culprit(incident.worst.culprit);
  proto.set_ending(incident.ending);
  return proto;
}

v1::Sample MakeSample(const Interval& interval, std::span<const Finding> findings) {
  const Snapshot& now = interval.last;
  const ExecutorStats& pool = now.executor;
  v1::Sample sample;
  sample.set_unix_seconds(now.unix_seconds);
  for (const Finding& finding : findings)
    sample.add_states(std::string(NameOf(finding.state).label));

  sample.set_queue_length(pool.queue_length);
  sample.set_queue_peak(pool.queue_length_recent_peak);
  sample.set_runnable_connections(pool.runnable_connections);
  sample.set_paused_connections(pool.paused_connections);
  sample.set_active_threads(pool.active_threads);
  double busy = 0;
  for (const Interval::Load& load : interval.Loads()) busy += load.workers;
  sample.set_busy_threads(Round(busy));
  sample.set_threads(pool.threads);
  sample.set_min_threads(pool.min_threads);
  sample.set_max_threads(pool.max_threads);

  sample.set_wait_p50_seconds(Round(interval.Wait(0.5)));
  sample.set_wait_p99_seconds(Round(interval.WaitP99()));
  sample.set_oldest_wait_seconds(Round(interval.OldestWait()));
  sample.set_reply_p99_seconds(Round(interval.ReplyP99()));

  const auto rate = [&](auto read) { return Round(interval.Rate(read)); };
  sample.set_commands_per_second(Round(interval.commands()));
  sample.set_published_per_second(rate([](const Snapshot& s) { return s.hub.published; }));
  sample.set_delivered_per_second(rate([](const Snapshot& s) { return s.transport.delivered; }));
  sample.set_errors_per_second(Round(interval.errors()));
  sample.set_unsent_bytes(static_cast<double>(now.connections.pending_bytes));
  sample.set_delivery_p99_seconds(Round(Quantile(interval.delivery_delay(), 0.99)));

  sample.set_connections(now.connections.open);
  sample.set_subscriptions(now.hub.subscriptions);
  sample.set_topics(now.hub.topics);
  sample.set_cores_used(Round(interval.cores_used()));
  sample.set_cores(now.cores);
  sample.set_cores_awaited(Round(interval.cores_awaited()));
  return sample;
}

v1::Stats MakeStats(const Interval& interval, std::span<const Finding> findings) {
  const ExecutorStats& pool = interval.last.executor;
  v1::Stats stats;
  for (const Finding& finding : findings) *stats.add_diagnosis() = ToProto(finding);
  *stats.mutable_now() = MakeSample(interval, findings);
  stats.mutable_now()->set_queue_peak(pool.queue_length_peak);
  for (const Interval::Load& load : interval.Loads()) {
    v1::ActionLoad& action = *stats.add_actions();
    action.set_channel(pool.actions[load.action].channel);
    action.set_action(pool.actions[load.action].action);
    action.set_per_second(Round(load.rate));
    action.set_mean_seconds(Round(load.mean));
    action.set_workers(Round(load.workers));
    action.set_cores(Round(load.cores));
    action.set_errors_per_second(Round(load.errors));
  }
  for (const RunningHandler& handler : pool.running) {
    v1::RunningHandler& running = *stats.add_running();
    running.set_channel(pool.actions[handler.action].channel);
    running.set_action(pool.actions[handler.action].action);
    running.set_connection_id(ConnectionName(handler.connection));
    running.set_age_seconds(Round(handler.age));
  }
  return stats;
}

}  // namespace hawser
