#include "server/admin/operations.h"

#include "base/log.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/topic.h"
#include "server/admin/page.h"
#include "server/dispatcher/connection.h"

namespace hawser::admin {
namespace {

uint64_t Weight(Connection& connection, v1::ListConnectionsRequest::Order order) {
  switch (order) {
    case v1::ListConnectionsRequest::ORDER_QUEUED:
      return connection.queue().length();
    case v1::ListConnectionsRequest::ORDER_UNSENT:
      return connection.outbox().pending();
    default:
      return 0;
  }
}

uint64_t Weight(const Topic& topic, v1::ListTopicsRequest::Order order) {
  switch (order) {
    case v1::ListTopicsRequest::ORDER_SUBSCRIBERS:
      return topic.readers.size();
    case v1::ListTopicsRequest::ORDER_MESSAGES:
      return topic.history.head();
    case v1::ListTopicsRequest::ORDER_HISTORY:
      return topic.history.footprint();
    default:
      return 0;
  }
}

void Describe(Connection& connection, Time now, v1::ConnectionInfo& info) {
  info.set_id(std::to_string(connection.id()));
  info.set_identity(std::string(connection.identity()));
  info.set_peer(connection.peer());
  info.set_age_seconds(ToSeconds(now - connection.opened()));
  info.set_queued_commands(connection.queue().length());
  info.set_unsent_bytes(connection.outbox().pending());
  info.set_subscriptions(connection.subscriber().count());
  info.set_paused(connection.queue().paused());
  info.set_lag_seconds(ToSeconds(connection.progress().Lag(now)));
}

v1::TopicInfo Describe(const Topic& topic) {
  v1::TopicInfo info;
  info.set_name(topic.name);
  info.set_subscribers(topic.readers.size());
  info.set_epoch(topic.epoch);
  info.set_head(topic.history.head());
  info.set_history_messages(topic.history.head() - topic.history.forgotten());
  info.set_history_bytes(topic.history.footprint());
  return info;
}

}  // namespace

absl::Status ListConnections(Dispatcher& dispatcher, const v1::ListConnectionsRequest& request,
                             v1::ListConnectionsResponse& response) {
  const std::vector<std::shared_ptr<Connection>> all = dispatcher.Connections();
  Page<uint64_t, Connection*> page(request.offset(), request.limit());
  for (const auto& connection : all) {
    if (!request.identity().empty() && connection->identity() != request.identity()) continue;
    page.Offer(Weight(*connection, request.order()), connection->id(),
               [&] { return connection.get(); });
  }
  response.set_total(page.total());
  const Time now = Clock::now();
  for (Connection* connection : page.Take())
    Describe(*connection, now, *response.add_connections());
  return absl::OkStatus();
}

absl::Status ListTopics(Dispatcher& dispatcher, const v1::ListTopicsRequest& request,
                        v1::ListTopicsResponse& response) {
  const std::string pattern = request.pattern().empty() ? ">" : request.pattern();
  HAWSER_RETURN_IF_ERROR(ValidatePattern(pattern));
  Page<std::string, v1::TopicInfo> page(request.offset(), request.limit());
  dispatcher.hub().ForEachTopic([&](const Topic& topic) {
    if (!Covers(pattern, topic.name)) return;
    page.Offer(Weight(topic, request.order()), topic.name, [&] { return Describe(topic); });
  });
  response.set_total(page.total());
  for (v1::TopicInfo& topic : page.Take()) *response.add_topics() = std::move(topic);
  return absl::OkStatus();
}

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
    response.set_disconnected(dispatcher.Expel(request.identity(), ending));
    Log(LogLevel::kInfo, "an operator disconnected {} connections by identity",
        response.disconnected());
    return Blame("only this broker's connections were ended",
                 dispatcher.backplane().ExpelElsewhere(request.identity(), ending));
  }
  for (const auto& connection : dispatcher.Connections()) {
    if (std::to_string(connection->id()) != request.connection_id()) continue;
    connection->Expel(ending);
    response.set_disconnected(1);
    Log(LogLevel::kInfo, "an operator disconnected connection {}", connection->id());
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
