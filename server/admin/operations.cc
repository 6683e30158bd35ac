#include "server/admin/operations.h"

#include "base/log.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/connection_id.h"
#include "server/dispatcher/connection.h"

namespace hawser::admin {

absl::Status Disconnect(Dispatcher& dispatcher, const v1::DisconnectRequest& request,
                        v1::DisconnectResponse& response) {
  const bool by_id = !request.connection_id().empty();
  if (!by_id && request.identity().empty()) {
    return absl::InvalidArgumentError("name a connection, or an identity that is not empty");
  }
  const std::string reason =
      request.reason().empty() ? "disconnected by an operator" : request.reason();
  const Ending ending{CloseReason::kKicked, absl::AbortedError(reason), request.reconnect()};
  if (!by_id) {
    const int here = dispatcher.Expel(request.identity(), ending);
    Log(LogLevel::kInfo, "an operator disconnected {} connections by identity", here);
    const auto elsewhere = dispatcher.backplane().ExpelElsewhere(request.identity(), ending);
    HAWSER_RETURN_IF_ERROR(
        Blame(fmt::format("this broker ended {}, but the others may not have been told", here),
              elsewhere.status()));
    response.set_disconnected(here + elsewhere->connections);
    response.set_silent_brokers(elsewhere->silent_brokers);
    return absl::OkStatus();
  }
  for (const auto& connection : dispatcher.Connections()) {
    if (ConnectionName(connection->id()) != request.connection_id()) continue;
    connection->Expel(ending);
    response.set_disconnected(1);
    Log(LogLevel::kInfo, "an operator disconnected connection {}", request.connection_id());
    return absl::OkStatus();
  }
  return Error(Code::kNotFound, "there is no connection {}", Quoted(request.connection_id()));
}

absl::Status ResizePool(Dispatcher& dispatcher, const v1::ResizePoolRequest& request,
                        v1::PoolSize& response) {
  const ExecutorGauges& pool = dispatcher.executor().gauges();
  int64_t min = request.min_workers();
  int64_t max = request.max_workers();
  if (min != 0 || max != 0) {
    if (max == 0) max = std::max(min, pool.max_threads.Get());
    if (min == 0) min = std::min(max, pool.min_threads.Get());
    HAWSER_RETURN_IF_ERROR(dispatcher.executor().Resize(min, max));
    Log(LogLevel::kInfo, "an operator resized the pool to between {} and {} workers", min, max);
  }
  response.set_min_workers(pool.min_threads.Get());
  response.set_max_workers(pool.max_threads.Get());
  return absl::OkStatus();
}

}  // namespace hawser::admin
