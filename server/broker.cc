#include "server/broker.h"

#include <algorithm>
#include <thread>

#include "base/status.h"
#include "metrics/exposition.h"
#include "server/channel/demo.h"
#include "server/dispatcher/connection.h"

namespace hawser {
namespace {

absl::Status Blame(const char* option, const absl::Status& status) {
  return status.ok() ? status : Error(status.code(), "{}: {}", option, MessageOf(status));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Broker>> Broker::Start(const Options& options, ConnectHook hook,
                                                      std::deque<ChannelDefinition> channels) {
  HAWSER_RETURN_IF_ERROR(Blame("--min-workers, --max-workers",
                               Executor::CheckSize(options.min_workers, options.max_workers)));
  const bool open_topics = hook == nullptr && channels.empty();
  std::unique_ptr<Broker> broker(new Broker(options, std::move(hook), open_topics));
  if (options.demo_channel) channels.push_back(DemoChannel());
  for (const ChannelDefinition& channel : channels) {
    HAWSER_RETURN_IF_ERROR(broker->dispatcher_.catalog().Add(channel));
  }
  HAWSER_RETURN_IF_ERROR(broker->Listen());
  return broker;
}

absl::Status Broker::Listen() {
  const Options& options = dispatcher_.options();
  const absl::StatusOr<Endpoint> endpoint = Endpoint::Resolve(options.listen);
  HAWSER_RETURN_IF_ERROR(Blame("--listen", endpoint.status()));
  endpoint_ = *endpoint;
  absl::StatusOr<Descriptor> listener = endpoint_.Listen();
  HAWSER_RETURN_IF_ERROR(Blame("--listen", listener.status()));
  transport_ = std::make_unique<Transport>(dispatcher_, *std::move(listener));

  using Response = HttpServer::Response;
  const absl::StatusOr<Endpoint> http_endpoint = Endpoint::Resolve(options.http_listen);
  HAWSER_RETURN_IF_ERROR(Blame("--http-listen", http_endpoint.status()));
  auto http = HttpServer::Start(
      *http_endpoint,
      {{"/healthz", [] { return Response{"ok\n"}; }},
       {"/metrics", [this] {
          return Response{ToPrometheusText(Read()), "text/plain; version=0.0.4; charset=utf-8"};
        }}});
  HAWSER_RETURN_IF_ERROR(Blame("--http-listen", http.status()));
  http_ = *std::move(http);
  return absl::OkStatus();
}

Snapshot Broker::Read() {
  return {.time = Clock::now(),
          .executor = dispatcher_.executor().gauges().Read(),
          .hub = dispatcher_.hub().Read(),
          .connections = dispatcher_.Read(),
          .transport = transport_->Read()};
}

bool Broker::Drain() {
  const Options& options = dispatcher_.options();
  const Time deadline = Clock::now() + options.shutdown_timeout;
  dispatcher_.StopAccepting();
  // Subscribers stay until what was accepted has been published, unless that takes too long.
  dispatcher_.executor().AwaitIdle(deadline - options.shutdown_timeout / 2);

  // Spread out, so that the clients do not all land on the next broker at once.
  std::vector<std::shared_ptr<Connection>> connections = dispatcher_.Connections();
  Time next = Clock::now();
  const Duration spacing =
      std::min<Duration>(std::min(options.drain_period, (deadline - next) / 2) /
                             std::max<int64_t>(std::ssize(connections), 1),
                         std::chrono::milliseconds(10));
  for (std::shared_ptr<Connection>& connection : connections) {
    std::this_thread::sleep_until(std::exchange(next, next + spacing));
    std::exchange(connection, nullptr)->End(ShutdownEnding());
  }
  return dispatcher_.AwaitNoConnections(deadline) && dispatcher_.executor().AwaitIdle(deadline);
}

}  // namespace hawser
