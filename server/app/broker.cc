#include "server/app/broker.h"

#include <sys/utsname.h>

#include "base/cpu.h"
#include "base/logging.h"
#include "base/status.h"
#include "base/text.h"
#include "server/app/check.h"
#include "server/app/drain.h"
#include "server/app/http/pages.h"
#include "server/auth/exposure.h"
#include "server/budget/plan.h"
#include "server/channel/demo.h"
#include "server/listeners/grpc/credentials.h"
#include "server/listeners/grpc/grpc_listener.h"
#include "server/listeners/web/web_listener.h"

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

Gatekeeper::Policy PolicyOf(const LiveOptions& options, const Application& application,
                            const Credentials& credentials, Provider* provider,
                            Backends& backends) {
  Gatekeeper::Policy policy{
      .connect_hook = application.connect_hook ? application.connect_hook : backends.hook(),
      .has_channels = !application.channels.empty() || !options->channel_backends.empty()};
  if (options->has_token_keys()) {
    policy.authenticator.emplace(options, credentials.token_keys, provider);
  }
  return policy;
}

std::optional<redis::Config> RedisOf(const Options& options, const Credentials& credentials) {
  if (options.redis.empty()) return std::nullopt;
  return *redis::Config::From(options, credentials);
}

std::string HostName() {
  utsname machine{};
  uname(&machine);
  return ToUtf8(machine.nodename);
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
  HAWSER_RETURN_IF_ERROR(broker->Listen());
  LogMemory(*broker->options_);
  return broker;
}

Broker::Broker(const Options& given, Application application,
               std::unique_ptr<Credentials> credentials)
    : application_(std::move(application)),
      options_(FitTo(Machine::Read(), given)),
      credentials_(std::move(credentials)),
      provider_(given.jwks_url.empty()
                    ? nullptr
                    : std::make_unique<Provider>(given, credentials_->provider_tls)),
      backends_(options_, credentials_->backends),
      core_(options_, PolicyOf(options_, application_, *credentials_, provider_.get(), backends_),
            RedisOf(*options_, *credentials_)),
      reloader_(given, application_, options_, core_.executor, core_.catalog, core_.registry) {
  watcher_.Every(milliseconds(500), [this] { credentials_->Refresh(/*patient=*/true); });
}

// Both call into the core, which goes first.
Broker::~Broker() {
  backends_.Stop();
  if (provider_) provider_->Stop();
}

absl::Status Broker::AddChannels() {
  std::deque<ChannelDefinition> channels = application_.channels;
  backends_.AddChannels(channels);
  if (options_->demo_channel) channels.push_back(DemoChannel());
  Catalog& catalog = core_.catalog;
  for (const ChannelDefinition& channel : channels) HAWSER_RETURN_IF_ERROR(catalog.Add(channel));
  catalog.SetCaps(*ChannelCaps(*options_));
  backends_.Start(
      [&catalog](const ChannelDefinition& channel) { return catalog.Redefine(channel); });
  return absl::OkStatus();
}

absl::Status Broker::Listen() {
  const Options& options = *options_;
  const bool has_connect_hook = core_.gatekeeper.has_connect_hook();
  absl::StatusOr<Descriptor> clients = Bind(
      "--listen", options.listen,
      [&] { return CheckClientExposure(endpoint_, options, has_connect_hook); }, endpoint_);
  HAWSER_RETURN_IF_ERROR(clients.status());
  absl::StatusOr<Descriptor> operators = Bind(
      "--admin-listen", options.admin_listen,
      [&] { return CheckAdminExposure(admin_endpoint_, options); }, admin_endpoint_);
  HAWSER_RETURN_IF_ERROR(operators.status());
  absl::StatusOr<Descriptor> http =
      Bind("--http-listen", options.http_listen, [] { return absl::OkStatus(); }, http_endpoint_);
  HAWSER_RETURN_IF_ERROR(http.status());
  absl::StatusOr<Descriptor> web = Descriptor();
  if (!options.web_listen.empty()) {
    web = Bind(
        "--web-listen", options.web_listen,
        [&] { return CheckClientExposure(*web_endpoint_, options, has_connect_hook); },
        web_endpoint_.emplace());
  }
  HAWSER_RETURN_IF_ERROR(web.status());

  name_ = fmt::format("{}:{}", HostName(), endpoint_.port);
  resizer_.emplace(core_.executor, peers_, name_);
  listeners_.Add(MakeGrpcListener(core_.dispatcher, core_.outcomes, options, *std::move(clients),
                                  MakeCredentials(credentials_->listeners)));
  if (web_endpoint_) {
    const bool unguarded = !core_.gatekeeper.needs_a_worker() && !options.allow_anonymous;
    listeners_.Add(MakeWebListener({core_.dispatcher, core_.rails, core_.outcomes, options_,
                                    credentials_->listeners, unguarded},
                                   *std::move(web)));
  }
  monitor_ = std::make_unique<Monitor>([this] { return Read(); }, options.summary_interval);
  peers_.Report(monitor_->Brief(name_));
  sampler_.Every(std::chrono::seconds(1), [this] { Sample(); });
  const auto stats = [this] { return Stats(); };
  http_ = std::make_unique<HttpServer>(*std::move(http),
                                       MakePages(*monitor_, stats, [this] { return Readiness(); }));
  admin_ = std::make_unique<AdminServer>(
      AdminServer::Parts{core_.gatekeeper, stats, core_.registry, core_.hub, *core_.log,
                         core_.outcomes.slow_log(), *resizer_, expeller_, ban_desk_, core_.rails},
      options, *std::move(operators), MakeCredentials(credentials_->listeners));
  return absl::OkStatus();
}

absl::Status Broker::Reload(const absl::StatusOr<Options>& options) {
  credentials_->Refresh(/*patient=*/false);
  return reloader_.Reload(options);
}

Snapshot Broker::Read() {
  Snapshot snapshot = core_.Read();
  snapshot.unix_seconds = UnixSeconds();
  snapshot.cpu = ToSeconds(CpuTime(CLOCK_PROCESS_CPUTIME_ID));
  snapshot.core_wait = ToSeconds(core_wait_.Get());
  snapshot.draining = draining_;
  snapshot.transport = listeners_.Read();
  snapshot.backends = backends_.Read();
  snapshot.memory_budget = static_cast<double>(MemoryBudget(*options_));
  snapshot.reloads = credentials_->ReadReloads();
  snapshot.reloads.push_back(reloader_.Read());
  snapshot.reloads.push_back(provider_ ? provider_->Read() : ReloadStats{"jwks"});
  snapshot.certificates = credentials_->ReadCertificates();
  return snapshot;
}

void Broker::Sample() {
  // These two ask the kernel about each thread, which is too much for every scrape.
  core_wait_.Set(core_wait_meter_.Read());
  Snapshot snapshot = Read();
  snapshot.workers_fill_cores =
      static_cast<double>(snapshot.executor.active_threads) >= snapshot.cores &&
      core_.executor.gauges().AreComputing(snapshot.cores);
  monitor_->Record(std::move(snapshot));
  peers_.Report(monitor_->Brief(name_));
}

v1::Stats Broker::Stats() const {
  v1::Stats stats = monitor_->Stats();
  peers_.List(monitor_->Brief(name_), stats);
  return stats;
}

absl::Status Broker::Readiness() {
  if (draining_) return ShutdownEnding().status;
  if (monitor_->Jammed()) return absl::UnavailableError("every worker is stuck in a handler");
  if (provider_ && provider_->keys() == nullptr) {
    return absl::UnavailableError("no keys have come from --jwks-url yet");
  }
  return core_.log->health();
}

bool Broker::Drain() {
  const Options& options = *options_;
  const Time deadline = Clock::now() + options.shutdown_timeout;
  draining_ = true;
  sampler_.At(Clock::now(), [this] { Sample(); });  // So that the diagnosis says so at once.
  listeners_.StopListening(Clock::now() + options.shutdown_timeout / 10);
  return DrainConnections(core_.registry, core_.executor, *core_.log, options, deadline);
}

absl::Status Broker::Broadcast(std::string_view topic, std::string_view data,
                               const Headers& headers) {
  return LogWait::BlockOn([&](LogWait::Ticket ticket) {
    const absl::Status refusal =
        core_.broadcaster.Broadcast(topic, data, headers, /*key=*/"", {},
                                    [&]() -> MessageLog::Done { return std::move(ticket); });
    if (!refusal.ok()) ticket(refusal);
  });
}

}  // namespace hawser
