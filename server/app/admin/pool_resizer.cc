#include "server/app/admin/pool_resizer.h"

#include <algorithm>
#include <functional>

#include "base/logging.h"
#include "base/status.h"

namespace hawser::admin {

PoolResizer::PoolResizer(Executor& executor, Peers& peers, std::string name)
    : executor_(executor),
      peers_(peers),
      name_(std::move(name)),
      answering_(
          peers.Answer(Peers::Subject::kResizePool, std::bind_front(&PoolResizer::Answer, this))) {}

absl::Status PoolResizer::Resize(const v1::ResizePoolRequest& request, v1::PoolSize& response) {
  v1::BrokerPool own;
  HAWSER_RETURN_IF_ERROR(ResizeHere(request, own));
  response.set_min_workers(own.min_workers());
  response.set_max_workers(own.max_workers());
  if (!request.all()) return absl::OkStatus();

  const auto others = peers_.Ask(Peers::Subject::kResizePool, request);
  HAWSER_RETURN_IF_ERROR(
      Blame(fmt::format(
                "this broker has between {} and {} workers, but the others may not have been told",
                own.min_workers(), own.max_workers()),
            others.status()));
  auto& brokers = *response.mutable_brokers();
  brokers.Add(std::move(own));
  uint32_t silent = others->silent_brokers;
  for (const std::string& answer : others->answers) {
    if (v1::BrokerPool other; other.ParseFromString(answer) && !other.name().empty()) {
      brokers.Add(std::move(other));
    } else {
      ++silent;
    }
  }
  response.set_silent_brokers(silent);
  std::sort(brokers.begin(), brokers.end(),
            [](const auto& a, const auto& b) { return a.name() < b.name(); });
  return absl::OkStatus();
}

absl::Status PoolResizer::ResizeHere(const v1::ResizePoolRequest& request, v1::BrokerPool& pool) {
  const MutexLock lock(mu_);
  const ExecutorGauges& gauges = executor_.gauges();
  int64_t min = request.min_workers();
  int64_t max = request.max_workers();
  absl::Status status;
  if (min != 0 || max != 0) {
    if (max == 0) max = std::max(min, gauges.max_threads.Get());
    if (min == 0) min = std::min(max, gauges.min_threads.Get());
    status = executor_.Resize(min, max);
    if (status.ok()) {
      Log(LogLevel::kInfo, "an operator resized the pool to between {} and {} workers", min, max);
    }
  }
  pool.set_name(name_);
  pool.set_min_workers(gauges.min_threads.Get());
  pool.set_max_workers(gauges.max_threads.Get());
  return status;
}

std::string PoolResizer::Answer(std::string_view question) {
  v1::ResizePoolRequest request;
  if (!request.ParseFromString(std::string(question))) return "";
  v1::BrokerPool pool;
  const absl::Status status = ResizeHere(request, pool);
  pool.set_error(MessageOf(status));
  return pool.SerializeAsString();
}

}  // namespace hawser::admin
