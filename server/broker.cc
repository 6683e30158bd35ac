#include "server/broker.h"

#include <algorithm>
#include <thread>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/cpu.h"
#include "base/status.h"
#include "base/text.h"
#include "metrics/pages.h"
#include "server/auth/exposure.h"
#include "server/channel/demo.h"
#include "server/cluster/redis_backplane.h"
#include "server/dispatcher/connection.h"
#include "server/transport/credentials.h"

namespace hawser {
namespace {

// A bound socket, and how to talk to those who connect to it.
struct Listener {
  Descriptor socket;
  std::shared_ptr<grpc::ServerCredentials> credentials;
};

absl::StatusOr<Listener> Bind(const char* option, const std::string& address,
                              const Options& options,
                              absl::FunctionRef<absl::Status()> check_exposure, Endpoint& bound) {
  const absl::StatusOr<Endpoint> endpoint = Endpoint::Resolve(address);
  HAWSER_RETURN_IF_ERROR(Blame(option, endpoint.status()));
  bound = *endpoint;
  HAWSER_RETURN_IF_ERROR(Blame(option, check_exposure()));
  auto credentials = MakeCredentials(options);
  HAWSER_RETURN_IF_ERROR(credentials.status());
  absl::StatusOr<Descriptor> socket = bound.Listen();
  HAWSER_RETURN_IF_ERROR(Blame(option, socket.status()));
  return Listener{*std::move(socket), *std::move(credentials)};
}

// Takes one value of --channel-workers.
absl::Status Cap(const std::string& setting, std::deque<ChannelDefinition>& channels) {
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(setting, absl::MaxSplits('=', 1));
  for (ChannelDefinition& channel : channels) {
    if (channel.name != parts.first) continue;
    if (absl::SimpleAtoi(parts.second, &channel.max_workers) && channel.max_workers > 0)
      return absl::OkStatus();
    return Error(Code::kInvalidArgument, "{} is not NAME=N with N above zero", Quoted(setting));
  }
  return Error(Code::kInvalidArgument, "there is no channel {}", Quoted(parts.first));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Broker>> Broker::Start(Options options, ConnectHook hook,
                                                      std::deque<ChannelDefinition> channels) {
  HAWSER_RETURN_IF_ERROR(Blame("--min-workers, --max-workers",
                               Executor::CheckSize(options.min_workers, options.max_workers)));
  if (options.max_connections == 0) options.max_connections = Transport::DescriptorsForClients();
  auto authenticator = Authenticator::Create(options);
  HAWSER_RETURN_IF_ERROR(authenticator.status());
  auto backends = std::make_unique<Backends>();
  HAWSER_RETURN_IF_ERROR(Blame("--channel-backend", backends->AddChannels(options, channels)));
  if (!options.connect_backend.empty()) {
    if (hook != nullptr)
      return absl::InvalidArgumentError(
          "--connect-backend: this server has a connect hook of its own");
    absl::StatusOr<ConnectHook> backend_hook = MakeBackendHook(options);
    HAWSER_RETURN_IF_ERROR(Blame("--connect-backend", backend_hook.status()));
    hook = *std::move(backend_hook);
  }
  const bool has_hook = hook != nullptr;
  std::unique_ptr<Broker> broker(
      new Broker(options, {*std::move(authenticator), std::move(hook), !channels.empty()},
                 std::move(backends)));

  if (options.demo_channel) channels.push_back(DemoChannel());
  for (const std::string& setting : options.channel_workers) {
    HAWSER_RETURN_IF_ERROR(Blame("--channel-workers", Cap(setting, channels)));
  }
  for (const ChannelDefinition& channel : channels) {
    HAWSER_RETURN_IF_ERROR(broker->dispatcher_.catalog().Add(channel));
  }
  if (!options.redis.empty()) {
    absl::StatusOr<std::unique_ptr<Backplane>> redis =
        cluster::MakeRedisBackplane(broker->dispatcher_);
    HAWSER_RETURN_IF_ERROR(redis.status());
    broker->dispatcher_.UseBackplane(*std::move(redis));
  }
  Catalog& catalog = broker->dispatcher_.catalog();
  broker->backends_->Start(
      [&catalog](const ChannelDefinition& channel) { return catalog.Redefine(channel); });
  HAWSER_RETURN_IF_ERROR(broker->Listen(has_hook));
  return broker;
}

absl::Status Broker::Listen(bool has_connect_hook) {
  const Options& options = dispatcher_.options();
  absl::StatusOr<Listener> clients = Bind(
      "--listen", options.listen, options,
      [&] { return CheckClientExposure(endpoint_, options, has_connect_hook); }, endpoint_);
  HAWSER_RETURN_IF_ERROR(clients.status());
  absl::StatusOr<Listener> operators = Bind(
      "--admin-listen", options.admin_listen, options,
      [&] { return CheckAdminExposure(admin_endpoint_, options); }, admin_endpoint_);
  HAWSER_RETURN_IF_ERROR(operators.status());
  const absl::StatusOr<Endpoint> http_endpoint = Endpoint::Resolve(options.http_listen);
  HAWSER_RETURN_IF_ERROR(Blame("--http-listen", http_endpoint.status()));

  transport_ =
      std::make_unique<Transport>(dispatcher_, std::move(clients->socket), clients->credentials);
  monitor_ = std::make_unique<Monitor>([this] { return Read(); }, options.summary_interval);
  sampler_.Every(std::chrono::seconds(1), [this] { Sample(); });
  auto http =
      HttpServer::Start(*http_endpoint, MakePages(*monitor_, [this] { return Readiness(); }));
  HAWSER_RETURN_IF_ERROR(Blame("--http-listen", http.status()));
  http_ = *std::move(http);
  admin_ = std::make_unique<AdminServer>(dispatcher_, *monitor_, std::move(operators->socket),
                                         operators->credentials);
  return absl::OkStatus();
}

Snapshot Broker::Read() {
  Snapshot snapshot{.time = Clock::now(),
                    .unix_seconds = UnixSeconds(),
                    .cpu = ToSeconds(CpuTime(CLOCK_PROCESS_CPUTIME_ID)),
                    .cores = dispatcher_.executor().cores(),
                    .executor = dispatcher_.executor().gauges().Read(),
                    .hub = dispatcher_.hub().Read(),
                    .connections = dispatcher_.Read(),
                    .transport = transport_->Read(),
                    .backplane = dispatcher_.backplane().Read()};
  snapshot.hub.published += snapshot.backplane.published;
  snapshot.hub.published_bytes += snapshot.backplane.published_bytes;
  return snapshot;
}

void Broker::Sample() {
  Snapshot snapshot = Read();
  // This asks the kernel about each worker, which is too much for every scrape.
  snapshot.workers_fill_cores =
      static_cast<double>(snapshot.executor.active_threads) >= snapshot.cores &&
      dispatcher_.executor().gauges().AreComputing(snapshot.cores);
  monitor_->Record(std::move(snapshot));
}

absl::Status Broker::Readiness() {
  if (!dispatcher_.accepting()) return ShutdownEnding().status;
  if (monitor_->Jammed()) return absl::UnavailableError("every worker is stuck in a handler");
  return dispatcher_.backplane().health();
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
    // One that is waiting for a Redis that is away would wait for nothing.
    const bool stranded =
        connection->outstanding().bytes() > 0 && !dispatcher_.backplane().health().ok();
    stranded ? connection->Expel(ShutdownEnding()) : connection->End(ShutdownEnding());
    connection.reset();
  }

  // Those with a long queue still get a Goodbye, which says what to send again.
  if (!dispatcher_.AwaitNoConnections(deadline - options.shutdown_timeout / 5)) {
    for (const auto& connection : dispatcher_.Connections()) connection->Expel(ShutdownEnding());
  }
  return dispatcher_.AwaitNoConnections(deadline) && dispatcher_.executor().AwaitIdle(deadline);
}

}  // namespace hawser
