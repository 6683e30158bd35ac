#include "server/log/redis/health.h"

#include "base/logging.h"
#include "base/status.h"

namespace hawser::redis {

void Health::Update(std::span<const PartitionLink* const> links, const absl::Status& unreached) {
  size_t ready = 0;
  size_t away = 0;
  const absl::Status* cause = &unreached;
  for (const PartitionLink* link : links) {
    ready += link->ready() ? 1 : 0;
    if (!link->outage().ok() && away++ == 0) cause = &link->outage();
  }
  if (std::exchange(ready_, ready) != ready) LogConnections(links);
  if (away == away_ && *cause == cause_) return;
  away_ = away;
  cause_ = *cause;

  const bool partial = away < links.size();
  std::string text = MessageOf(cause_);
  constexpr size_t kMostLogged = 16;
  if (cause_.ok()) {
    logged_.clear();
  } else if (logged_.size() < kMostLogged && logged_.insert(text).second) {
    WriteLog(LogLevel::kError, text);
  }
  if (partial) text += fmt::format(" (for the topics of {} partitions in {})", away, links.size());
  const MutexLock lock(mu_);
  if (!cause_.ok()) {
    outages_ += down_ ? 0 : 1;
    last_cause_ = std::move(text);
  }
  down_ = !cause_.ok();
  all_away_ = down_ && !partial;
}

void Health::LogConnections(std::span<const PartitionLink* const> links) {
  std::set<std::string> addresses;
  for (const PartitionLink* link : links) {
    if (link->ready() && addresses.insert(link->address()).second &&
        !addresses_.contains(link->address())) {
      Log(LogLevel::kInfo, "connected to Redis at {}", link->address());
    }
  }
  addresses_ = std::move(addresses);
}

absl::Status Health::status() const {
  if (!all_away_) return absl::OkStatus();
  const MutexLock lock(mu_);
  return absl::UnavailableError(last_cause_);
}

void Health::Read(BackplaneStats& stats) const {
  const MutexLock lock(mu_);
  stats.down = down_;
  stats.outage = last_cause_;
  stats.outages = outages_;
}

}  // namespace hawser::redis
