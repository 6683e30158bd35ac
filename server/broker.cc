#include "server/broker.h"

#include <algorithm>
#include <thread>

#include "base/cpu.h"
#include "base/status.h"
#include "metrics/pages.h"
#include "server/channel/demo.h"
#include "server/dispatcher/connection.h"

namespace hawser {
namespace {

absl::Status Blame(const char* option, const absl::Status& status) {
  return status.ok() ? status : Error(status.code(), "{}: {}", option, MessageOf(status));
}

absl::StatusOr<Descriptor> Bind(const char* option, const std::string& address, Endpoint& bound) {
  const absl::StatusOr<Endpoint> endpoint = Endpoint::Resolve(address);
  HAWSER_RETURN_IF_ERROR(Blame(option, endpoint.status()));
  bound = *endpoint;
  absl::StatusOr<Descriptor> listener = bound.Listen();
  HAWSER_RETURN_IF_ERROR(Blame(option, listener.status()));
  return listener;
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
  absl::StatusOr<Descriptor> listener = Bind("--listen", options.listen, endpoint_);
  HAWSER_RETURN_IF_ERROR(listener.status());
  absl::StatusOr<Descriptor> admin_listener =
      Bind("--admin-listen", options.admin_listen, admin_endpoint_);
  HAWSER_RETURN_IF_ERROR(admin_listener.status());
  const absl::StatusOr<Endpoint> http_endpoint = Endpoint::Resolve(options.http_listen);
  HAWSER_RETURN_IF_ERROR(Blame("--http-listen", http_endpoint.status()));

  transport_ = std::make_unique<Transport>(dispatcher_, *std::move(listener));
  monitor_ = std::make_unique<Monitor>([this] { return Read(); }, options.summary_interval);
  sampler_.Every(std::chrono::seconds(1), [this] { Sample(); });
  auto http =
      HttpServer::Start(*http_endpoint, MakePages(*monitor_, [this] { return Readiness(); }));
  HAWSER_RETURN_IF_ERROR(Blame("--http-listen", http.status()));
  http_ = *std::move(http);
  admin_ = std::make_unique<AdminServer>(dispatcher_, *monitor_, *std::move(admin_listener));
  return absl::OkStatus();
}

Snapshot Broker::Read() {
  return {.time = Clock::now(),
          .unix_seconds = ToSeconds(std::chrono::system_clock::now().time_since_epoch()),
          .cpu = ToSeconds(CpuTime(CLOCK_PROCESS_CPUTIME_ID)),
          .cores = dispatcher_.executor().cores(),
          .executor = dispatcher_.executor().gauges().Read(),
          .hub = dispatcher_.hub().Read(),
          .connections = dispatcher_.Read(),
          .transport = transport_->Read()};
}

void Broker::Sample() {
  Snapshot snapshot = Read();
  // This asks the kernel about each worker, which is too much for every scrape.
  snapshot.workers_fill_cores =
      static_cast<double>(snapshot.executor.active_threads) >= snapshot.cores &&
      dispatcher_.executor().gauges().AreComputing(snapshot.cores);
  monitor_->Record(std::move(snapshot));
}

absl::Status Broker::Readiness() const {
  if (!dispatcher_.accepting()) return ShutdownEnding().status;
  if (monitor_->Jammed()) return absl::UnavailableError("every worker is stuck in a handler");
  return absl::OkStatus();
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
    const bool already_going = connection->outbox().state().ending;
    if (!already_going) std::this_thread::sleep_until(std::exchange(next, next + spacing));
    std::exchange(connection, nullptr)->End(ShutdownEnding());
  }
  return dispatcher_.AwaitNoConnections(deadline) && dispatcher_.executor().AwaitIdle(deadline);
}

}  // namespace hawser
