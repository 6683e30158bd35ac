#include "server/app/admin/listings.h"

#include <algorithm>

#include "base/status.h"
#include "proto/connection_id.h"
#include "proto/topic.h"
#include "server/app/admin/page.h"
#include "server/dispatcher/connection.h"

namespace hawser::admin {
namespace {

// `Request` is that of either listing.
template <typename Request>
double RateOf(const Traffic& traffic, typename Request::Order order) {
  switch (order) {
    case Request::ORDER_MESSAGES_IN:
      return traffic.messages_in;
    case Request::ORDER_BYTES_IN:
      return traffic.bytes_in;
    case Request::ORDER_MESSAGES_OUT:
      return traffic.messages_out;
    case Request::ORDER_BYTES_OUT:
      return traffic.bytes_out;
    default:
      return 0;
  }
}

void Describe(const Traffic& traffic, v1::Traffic& info) {
  info.set_messages_in(traffic.messages_in);
  info.set_bytes_in(traffic.bytes_in);
  info.set_messages_out(traffic.messages_out);
  info.set_bytes_out(traffic.bytes_out);
}

double Weight(Connection& connection, Time now, v1::ListConnectionsRequest::Order order) {
  switch (order) {
    case v1::ListConnectionsRequest::ORDER_QUEUED:
      return static_cast<double>(connection.queue().length());
    case v1::ListConnectionsRequest::ORDER_UNSENT:
      return static_cast<double>(connection.outbox().pending());
    default:
      return RateOf<v1::ListConnectionsRequest>(connection.progress().traffic(now), order);
  }
}

void Describe(Connection& connection, Time now, v1::ConnectionInfo& info) {
  info.set_id(ConnectionName(connection.id()));
  info.set_identity(std::string(connection.identity()));
  info.set_peer(connection.peer());
  info.set_age_seconds(ToSeconds(now - connection.opened()));
  info.set_queued_commands(connection.queue().length());
  info.set_unsent_bytes(connection.outbox().pending());
  info.set_subscriptions(connection.subscriber().count());
  info.set_paused(connection.queue().paused());
  info.set_lag_seconds(ToSeconds(connection.progress().Lag(now)));
  Describe(connection.progress().traffic(now), *info.mutable_traffic());
}

// What the hub and the message log together know of a topic.
struct TopicFigures {
  size_t subscribers = 0;
  Position head;
  uint64_t history_messages = 0;
  size_t history_bytes = 0;
  Traffic traffic;
};

TopicFigures FiguresOf(const Topic& topic, Time now) {
  const History& history = topic.history;
  return {.subscribers = topic.readers.size(),
          .head = {topic.epoch, history.head()},
          .history_messages = history.head() - history.forgotten(),
          .history_bytes = history.footprint(),
          .traffic = topic.meter.Read(now)};
}

// While the hub is fed a topic, its figures already include this broker's own publishes.
void Include(const MessageLog::BusyTopic& own, TopicFigures& figures) {
  if (own.traffic.messages_in <= figures.traffic.messages_in) return;
  figures.head = own.head;
  figures.traffic.messages_in = own.traffic.messages_in;
  figures.traffic.bytes_in = std::max(own.traffic.bytes_in, figures.traffic.bytes_in);
}

double Weight(const TopicFigures& topic, v1::ListTopicsRequest::Order order) {
  switch (order) {
    case v1::ListTopicsRequest::ORDER_SUBSCRIBERS:
      return static_cast<double>(topic.subscribers);
    case v1::ListTopicsRequest::ORDER_MESSAGES:
      return static_cast<double>(topic.head.offset);
    case v1::ListTopicsRequest::ORDER_HISTORY:
      return static_cast<double>(topic.history_bytes);
    default:
      return RateOf<v1::ListTopicsRequest>(topic.traffic, order);
  }
}

v1::TopicInfo Describe(const std::string& name, const TopicFigures& topic) {
  v1::TopicInfo info;
  info.set_name(name);
  info.set_subscribers(topic.subscribers);
  info.set_epoch(topic.head.epoch);
  info.set_head(topic.head.offset);
  info.set_history_messages(topic.history_messages);
  info.set_history_bytes(topic.history_bytes);
  Describe(topic.traffic, *info.mutable_traffic());
  return info;
}

void Describe(const SlowLog::Entry& entry, v1::SlowCommand& info) {
  info.set_unix_seconds(entry.unix_seconds);
  info.set_channel(entry.kind->channel);
  info.set_action(entry.kind->name);
  info.set_identity(entry.identity);
  info.set_connection_id(ConnectionName(entry.connection));
  info.set_wait_seconds(ToSeconds(entry.wait));
  info.set_run_seconds(ToSeconds(entry.run));
  info.set_error(entry.error);
  info.set_traceparent(entry.traceparent);
  info.set_commands(entry.commands);
}

}  // namespace

absl::Status ListConnections(const Registry& registry, const v1::ListConnectionsRequest& request,
                             v1::ListConnectionsResponse& response) {
  const std::vector<std::shared_ptr<Connection>> all = registry.List();
  const Time now = Clock::now();
  Page<uint64_t, Connection*> page(request.offset(), request.limit());
  for (const auto& connection : all) {
    if (!request.identity().empty() && connection->identity() != request.identity()) continue;
    page.Offer(Weight(*connection, now, request.order()), connection->id(),
               [&] { return connection.get(); });
  }
  response.set_total(page.total());
  for (Connection* connection : page.Take())
    Describe(*connection, now, *response.add_connections());
  return absl::OkStatus();
}

absl::Status ListTopics(Hub& hub, const MessageLog& log, const v1::ListTopicsRequest& request,
                        v1::ListTopicsResponse& response) {
  const std::string pattern = request.pattern().empty() ? ">" : request.pattern();
  HAWSER_RETURN_IF_ERROR(ValidatePattern(pattern));
  const Time now = Clock::now();
  StringMap<MessageLog::BusyTopic> busy = log.ReadBusyTopics();
  Page<std::string, v1::TopicInfo> page(request.offset(), request.limit());
  const auto offer = [&](const std::string& name, const TopicFigures& figures) {
    if (!Covers(pattern, name)) return;
    page.Offer(Weight(figures, request.order()), name, [&] { return Describe(name, figures); });
  };
  hub.ForEachTopic([&](const Topic& topic) {
    TopicFigures figures = FiguresOf(topic, now);
    if (const auto own = busy.extract(topic.name)) Include(own.mapped(), figures);
    offer(topic.name, figures);
  });
  for (const auto& [name, own] : busy) offer(name, {.head = own.head, .traffic = own.traffic});
  response.set_total(page.total());
  for (v1::TopicInfo& topic : page.Take()) *response.add_topics() = std::move(topic);
  return absl::OkStatus();
}

absl::Status ListSlowCommands(const SlowLog& slow_log, const v1::ListSlowCommandsRequest& request,
                              v1::ListSlowCommandsResponse& response) {
  const std::vector<SlowLog::Entry> all = slow_log.Read();
  Page<uint64_t, const SlowLog::Entry*> page(request.offset(), request.limit());
  for (const SlowLog::Entry& entry : all) {
    if (!request.identity().empty() && entry.identity != request.identity()) continue;
    page.Offer(entry.unix_seconds, entry.connection, [&] { return &entry; });
  }
  response.set_total(page.total());
  for (const SlowLog::Entry* entry : page.Take()) Describe(*entry, *response.add_commands());
  return absl::OkStatus();
}

}  // namespace hawser::admin
