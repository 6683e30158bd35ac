#include "server/broker.h"

#include <algorithm>
#include <thread>

#include "base/cpu.h"
#include "base/log.h"
#include "base/status.h"
#include "metrics/pages.h"
#include "server/auth/exposure.h"
#include "server/budget/plan.h"
#include "server/channel/demo.h"
#include "server/check.h"
#include "server/cluster/redis_backplane.h"
#include "server/dispatcher/connection.h"
#include "server/transport/credentials.h"

namespace hawser {
namespace {

using std::chrono::milliseconds;

// Sets `bound` to the address that it got.
absl::StatusOr<Descriptor> Bind(const char* option, const std::string& address,
                                absl::FunctionRef<absl::Status()> check_exposure, Endpoint& bound) {
  const absl::StatusOr<Endpoint> endpoint = Endpoint::Resolve(address);
  HAWSER_RETURN_IF_ERROR(Blame(option, endpoint.status()));
  bound = *endpoint;
  HAWSER_RETURN_IF_ERROR(Blame(option, check_exposure()));
  absl::StatusOr<Descriptor> socket = bound.Listen();
  HAWSER_RETURN_IF_ERROR(Blame(option, socket.status()));
  return socket;
}

Gatekeeper::Policy PolicyOf(const Options& options, const Application& application,
                            const Credentials& credentials, Backends& backends) {
  Gatekeeper::Policy policy{
      .connect_hook = application.connect_hook ? application.connect_hook : backends.hook(),
      .has_channels = !application.channels.empty() || !options.channel_backends.empty()};
  if (credentials.token_key.get()) policy.authenticator.emplace(credentials.token_key, options);
  return policy;
}

void LogMemory(const Options& options) {
  const auto size = [](size_t bytes) { return FormatSize(static_cast<double>(bytes)); };
  const size_t budget = MemoryBudget(options);
  Log(LogLevel::kInfo,
      "memory budget: {} in all, with {} for the queue, {} for unsent messages, {} for history, {} "
      "for state, {} for the transport, and sockets for {} connections",
      size(budget), size(options.max_queue_size), size(options.max_pending_total),
      size(options.history_size), size(options.max_state_size), size(options.max_transport_memory),
      options.max_connections);
  if (budget <= options.max_memory) return;
  Log(LogLevel::kWarning,
      "that is more than the {} which the broker may use, so clients could run it out of memory; "
      "lower --max-frame-size, or the budgets that you have set",
      size(options.max_memory));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Broker>> Broker::Start(const Options& options,
                                                      Application application) {
  Errors errors;
  errors.Add(CheckOptions(options, application));
  auto credentials = std::make_unique<Credentials>(options);
  errors.Add(credentials->Load());
  HAWSER_RETURN_IF_ERROR(errors.status());

  std::unique_ptr<Broker> broker(
      new Broker(options, std::move(application), std::move(credentials)));
  HAWSER_RETURN_IF_ERROR(broker->AddChannels());
  if (!options.redis.empty()) {
    broker->dispatcher_.UseBackplane(cluster::MakeRedisBackplane(
        *cluster::Config::From(options, *broker->credentials_), broker->dispatcher_));
  }
  HAWSER_RETURN_IF_ERROR(broker->Listen());
  LogMemory(*broker->options_);
  return broker;
}

Broker::Broker(const Options& given, Application application,
               std::unique_ptr<Credentials> credentials)
    : application_(std::move(application)),
      options_(FitTo(Machine::Read(), given)),
      credentials_(std::move(credentials)),
      backends_(options_, credentials_->backends),
      dispatcher_(options_, PolicyOf(given, application_, *credentials_, backends_)),
      reloader_(given, application_, options_, dispatcher_) {
  watcher_.Every(milliseconds(500), [this] { credentials_->Refresh(/*patient=*/true); });
}

absl::Status Broker::AddChannels() {
  std::deque<ChannelDefinition> channels = application_.channels;
  backends_.AddChannels(channels);
  if (options_->demo_channel) channels.push_back(DemoChannel());
  Catalog& catalog = dispatcher_.catalog();
  for (const ChannelDefinition& channel : channels) HAWSER_RETURN_IF_ERROR(catalog.Add(channel));
  catalog.SetCaps(*ChannelCaps(*options_));
  backends_.Start(
      [&catalog](const ChannelDefinition& channel) { return catalog.Redefine(channel); });
  return absl::OkStatus();
}

absl::Status Broker::Listen() {
  const Options& options = *options_;
  const bool has_connect_hook = application_.connect_hook || !options.connect_backend.empty();
  absl::StatusOr<Descriptor> clients = Bind(
      "--listen", options.listen,
      [&] { return CheckClientExposure(endpoint_, options, has_connect_hook); }, endpoint_);
  HAWSER_RETURN_IF_ERROR(clients.status());
  absl::StatusOr<Descriptor> operators = Bind(
      "--admin-listen", options.admin_listen,
      [&] { return CheckAdminExposure(admin_endpoint_, options); }, admin_endpoint_);
  HAWSER_RETURN_IF_ERROR(operators.status());
  const absl::StatusOr<Endpoint> http_endpoint = Endpoint::Resolve(options.http_listen);
  HAWSER_RETURN_IF_ERROR(Blame("--http-listen", http_endpoint.status()));

  transport_ = std::make_unique<Transport>(dispatcher_, *std::move(clients),
                                           MakeCredentials(credentials_->listeners));
  monitor_ = std::make_unique<Monitor>([this] { return Read(); }, options.summary_interval);
  sampler_.Every(std::chrono::seconds(1), [this] { Sample(); });
  auto http =
      HttpServer::Start(*http_endpoint, MakePages(*monitor_, [this] { return Readiness(); }));
  HAWSER_RETURN_IF_ERROR(Blame("--http-listen", http.status()));
  http_ = *std::move(http);
  admin_ = std::make_unique<AdminServer>(dispatcher_, *monitor_, *std::move(operators),
                                         MakeCredentials(credentials_->listeners));
  return absl::OkStatus();
}

absl::Status Broker::Reload(const absl::StatusOr<Options>& options) {
  credentials_->Refresh(/*patient=*/false);
  return reloader_.Reload(options);
}

Snapshot Broker::Read() {
  Snapshot snapshot{.time = Clock::now(),
                    .unix_seconds = UnixSeconds(),
                    .cpu = ToSeconds(CpuTime(CLOCK_PROCESS_CPUTIME_ID)),
                    .core_wait = ToSeconds(core_wait_.Get()),
                    .cores = dispatcher_.executor().cores(),
                    .draining = draining_,
                    .executor = dispatcher_.executor().gauges().Read(),
                    .hub = dispatcher_.hub().Read(),
                    .connections = dispatcher_.Read(),
                    .commands = dispatcher_.ReadCommands(),
                    .transport = transport_->Read(),
                    .backplane = dispatcher_.backplane().Read(),
                    .backends = backends_.Read(),
                    .memory_budget = static_cast<double>(MemoryBudget(*options_)),
                    .reloads = credentials_->ReadReloads(),
                    .certificates = credentials_->ReadCertificates()};
  snapshot.reloads.push_back(reloader_.Read());
  snapshot.hub.published += snapshot.backplane.published;
  snapshot.hub.published_bytes += snapshot.backplane.published_bytes;
  return snapshot;
}

void Broker::Sample() {
  // These two ask the kernel about each thread, which is too much for every scrape.
  core_wait_.Set(core_wait_meter_.Read());
  Snapshot snapshot = Read();
  snapshot.workers_fill_cores =
      static_cast<double>(snapshot.executor.active_threads) >= snapshot.cores &&
      dispatcher_.executor().gauges().AreComputing(snapshot.cores);
  monitor_->Record(std::move(snapshot));
}

absl::Status Broker::Readiness() {
  if (draining_) return ShutdownEnding().status;
  if (monitor_->Jammed()) return absl::UnavailableError("every worker is stuck in a handler");
  return dispatcher_.backplane().health();
}

bool Broker::Drain() {
  const Options& options = dispatcher_.options();
  const Time deadline = Clock::now() + options.shutdown_timeout;
  draining_ = true;
  sampler_.At(Clock::now(), [this] { Sample(); });  // So that the diagnosis says so at once.
  transport_->StopListening(Clock::now() + options.shutdown_timeout / 10);
  dispatcher_.StopAccepting();

  // Subscribers stay a moment, for what was accepted to be published. Not until all of it has been:
  // one client may have minutes of work queued, and only its own Goodbye waits for that.
  const Duration period = std::min(options.drain_period, options.shutdown_timeout / 2);
  const Time all_told = Clock::now() + period;
  dispatcher_.executor().AwaitIdle(Clock::now() +
                                   std::max<Duration>(period / 4, milliseconds(100)));

  // Spread out, so that the clients do not all land on the next broker at once.
  std::vector<std::shared_ptr<Connection>> connections = dispatcher_.Connections();
  Time next = Clock::now();
  const Duration spacing = std::min<Duration>(
      (all_told - next) / std::max<int64_t>(std::ssize(connections), 1), milliseconds(10));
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
