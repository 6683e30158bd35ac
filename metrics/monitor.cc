#include "metrics/monitor.h"

#include <algorithm>

#include "base/logging.h"
#include "base/units.h"
#include "base/version.h"
#include "metrics/diagnosis/rules.h"
#include "metrics/exposition.h"
#include "metrics/report.h"

namespace hawser {
namespace {

constexpr size_t kSnapshotsKept = 300;
constexpr size_t kSamplesKept = 900;

void LogFinding(const Finding& finding) {
  const bool expected = finding.state == State::kHealthy || finding.state == State::kDraining;
  WriteLog(expected ? LogLevel::kInfo : LogLevel::kWarning,
           fmt::format("{}: {}{}{}", NameOf(finding.state).title, finding.evidence,
                       finding.advice.empty() ? "" : " ", finding.advice),
           {{"state", NameOf(finding.state).label}});
}

void LogEnding(const Incident& incident) {
  const StateName& name = NameOf(incident.worst.state);
  WriteLog(LogLevel::kInfo,
           fmt::format("\"{}\" is over, after {}. {} At its worst: {}", name.title,
                       FormatSeconds(incident.ended - incident.began), incident.ending,
                       incident.worst.evidence),
           {{"ended", name.label}, {"culprit", incident.worst.culprit}});
}

void LogNews(const Tracker::News& news) {
  std::ranges::for_each(news.ended, LogEnding);
  std::ranges::for_each(news.found, LogFinding);
}

bool IsJammed(const ExecutorStats& pool) {
  // An elastic pool's last thread goes on publishing, which is no help to those who need a handler.
  const int64_t for_handlers = pool.max_threads - (pool.min_threads < pool.max_threads ? 1 : 0);
  return CountStuck(pool) >= for_handlers;
}

}  // namespace

Monitor::Monitor(std::function<Snapshot()> read, Duration summary_interval)
    : read_(std::move(read)),
      summary_interval_(summary_interval),
      start_(read_()),
      last_summary_(start_),
      snapshots_{start_} {
  LogNews(tracker_.Update(snapshots_));
}

void Monitor::Record(Snapshot snapshot) {
  jammed_.Set(IsJammed(snapshot.executor));
  Summarize(snapshot);
  Tracker::News news;
  {
    const MutexLock lock(mu_);
    if (snapshots_.size() == kSnapshotsKept) snapshots_.erase(snapshots_.begin());
    snapshots_.push_back(std::move(snapshot));
    news = tracker_.Update(snapshots_);
    if (samples_.size() == kSamplesKept) samples_.pop_front();
    samples_.push_back(MakeSample({snapshots_.end()[-2], snapshots_.back()}, tracker_.findings()));
  }
  LogNews(news);
}

void Monitor::Summarize(const Snapshot& snapshot) {
  summary_peak_ = std::max(summary_peak_, snapshot.executor.queue_length_recent_peak);
  if (summary_interval_ == Duration::zero() ||
      snapshot.time - last_summary_.time < summary_interval_) {
    return;
  }
  const Interval interval(last_summary_, snapshot);
  const v1::Sample sample = MakeSample(interval, {});
  if (sample.commands_per_second() > 0 || sample.delivered_per_second() > 0 ||
      sample.queue_length() > 0) {
    WriteLog(LogLevel::kInfo,
             fmt::format("summary of {}: peak queue {}, p99 wait {}, {:.1f} of {} workers busy, "
                         "{:.0f} commands/s, {:.0f} deliveries/s, {} connections",
                         FormatSeconds(interval.seconds()), summary_peak_,
                         FormatSeconds(sample.wait_p99_seconds()), sample.busy_threads(),
                         sample.max_threads(), sample.commands_per_second(),
                         sample.delivered_per_second(), sample.connections()),
             {{"peak_queue", static_cast<double>(summary_peak_)},
              {"wait_p99_seconds", sample.wait_p99_seconds()},
              {"busy_threads", sample.busy_threads()},
              {"commands_per_second", sample.commands_per_second()},
              {"delivered_per_second", sample.delivered_per_second()},
              {"connections", static_cast<double>(sample.connections())}});
  }
  last_summary_ = snapshot;
  summary_peak_ = 0;
}

std::string Monitor::PrometheusText() const {
  mu_.Lock();
  const std::vector<Finding> findings = tracker_.findings();
  mu_.Unlock();
  return ToPrometheusText(read_(), findings, start_.unix_seconds);
}

v1::Stats Monitor::Stats() const {
  const MutexLock lock(mu_);
  const Snapshot now = read_();
  const Snapshot& before =
      *(snapshots_.end() - std::min<int64_t>(std::ssize(snapshots_), Window::kSnapshots));
  v1::Stats stats = MakeStats({before, now}, tracker_.findings());
  stats.set_version(kVersion);
  stats.set_uptime_seconds(ToSeconds(now.time - start_.time));
  return stats;
}

v1::BrokerInfo Monitor::Brief(const std::string& name) const {
  v1::BrokerInfo info;
  info.set_name(name);
  info.set_version(kVersion);
  info.set_uptime_seconds(ToSeconds(Clock::now() - start_.time));
  const MutexLock lock(mu_);
  const Interval second{*(snapshots_.end() - std::min<int64_t>(std::ssize(snapshots_), 2)),
                        snapshots_.back()};
  v1::Stats stats = MakeStats(second, tracker_.findings());
  info.set_title(stats.diagnosis(0).title());
  *info.mutable_now() = std::move(*stats.mutable_now());
  return info;
}

v1::History Monitor::History() const {
  v1::History history;
  const MutexLock lock(mu_);
  history.mutable_samples()->Add(samples_.begin(), samples_.end());
  for (const Incident& incident : tracker_.incidents())
    *history.add_incidents() = ToProto(incident);
  return history;
}

}  // namespace hawser
