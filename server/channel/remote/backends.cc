#include "server/channel/remote/backends.h"

#include <algorithm>
#include <atomic>

#include "base/mutex.h"
#include "base/status.h"
#include "base/text.h"
#include "server/channel/remote/backend_channel.h"

namespace hawser {
namespace {

ChannelDefinition::Handler Forward(const std::string& action) {
  return [action](Channel& channel, std::string_view data) {
    return static_cast<BackendChannel&>(channel).Perform(action, data);
  };
}

absl::Status Connect(Backend& backend, Handshake& client) {
  v1::ConnectRequest request;
  for (const auto& [name, value] : client.metadata) {
    if (name.ends_with("-bin") || !IsUtf8(name) || !IsUtf8(value)) continue;
    std::string& all = (*request.mutable_metadata())[name];
    all += (all.empty() ? "" : name == "cookie" ? "; " : ", ") + value;
  }
  request.set_connection_id(client.connection_id);
  request.set_renewal(client.renewal);
  request.set_peer(client.peer);
  request.set_identity(ToUtf8(client.identity));
  v1::ConnectResponse response;
  const absl::Status status =
      backend.Call("Connect", request, response, {client.deadline, client.traceparent()});
  // A backend in trouble is no verdict on the client, which should try again.
  if (!status.ok()) return absl::UnavailableError(status.message());
  if (response.has_reject()) return Rejection(response.reject(), Code::kUnauthenticated);
  if (!response.identity().empty()) client.identity = response.identity();
  if (response.expires_unix_ms() != 0) {
    client.expires = std::min(
        client.expires, TimeOfUnixSeconds(static_cast<double>(response.expires_unix_ms()) / 1000));
  }
  Grants& grants = client.grants;
  grants.publish.insert(grants.publish.end(), response.publish().begin(), response.publish().end());
  grants.subscribe.insert(grants.subscribe.end(), response.subscribe().begin(),
                          response.subscribe().end());
  return absl::OkStatus();
}

}  // namespace

struct Backends::Entry {
  BackendChannel::Route route;
  std::atomic<bool> described = false;
  Mutex mu;
  std::string description ABSL_GUARDED_BY(mu);  // The last that was taken, encoded.
};

Backends::Backends(const LiveOptions& options, const Credential<TlsSet>& tls) {
  for (const std::string& setting : options->channel_backends) {
    const auto [channel, target] = *ChannelTarget::Parse(setting);
    Entry& entry = *entries_.emplace_back(std::make_unique<Entry>());
    entry.route.channel = channel;
    entry.route.backend = std::make_unique<Backend>(channel, target, tls, options);
    entry.route.max_message_size = options->max_message_size;
    entry.route.describe = [this, &entry](Time deadline) {
      return entry.described ? absl::OkStatus() : Describe(entry, deadline);
    };
  }
  if (!options->connect_backend.empty()) {
    connect_ = std::make_unique<Backend>("", *BackendTarget::Parse(options->connect_backend), tls,
                                         options);
  }
}

Backends::~Backends() = default;

void Backends::AddChannels(std::deque<ChannelDefinition>& channels) {
  for (const auto& entry : entries_) {
    BackendChannel::Route& route = entry->route;
    channels.push_back({.name = route.channel,
                        .create = [&route] { return std::make_unique<BackendChannel>(route); },
                        .remote = true});
  }
}

ConnectHook Backends::hook() {
  if (connect_ == nullptr) return nullptr;
  return [this](Handshake& client) { return Connect(*connect_, client); };
}

void Backends::Start(Redefine redefine) {
  if (entries_.empty() && connect_ == nullptr) return;
  redefine_ = std::move(redefine);
  Poll(Clock::now() + std::chrono::seconds(1));
  poller_.Every(std::chrono::milliseconds(50), [this] { Poll(Time()); });
}

std::vector<BackendStats> Backends::Read() const {
  std::vector<BackendStats> all;
  for (const auto& entry : entries_) all.push_back(entry->route.backend->Read());
  if (connect_ != nullptr) all.push_back(connect_->Read());
  return all;
}

void Backends::Poll(Time patience) {
  for (const auto& entry : entries_) {
    // The backend logs a description that is refused.
    entry->route.backend->Poll(
        [&](const v1::DescribeResponse& description) { Take(*entry, description).IgnoreError(); },
        patience);
  }
  if (connect_ != nullptr)
    connect_->Poll([](const v1::DescribeResponse& /*of_no_channel*/) {}, patience);
}

absl::Status Backends::Describe(Entry& entry, Time deadline) {
  v1::DescribeRequest request;
  request.set_channel(entry.route.channel);
  v1::DescribeResponse description;
  HAWSER_RETURN_IF_ERROR(entry.route.backend->Call("Describe", request, description, {deadline}));
  return Take(entry, description);
}

absl::Status Backends::Take(Entry& entry, const v1::DescribeResponse& description) {
  const MutexLock lock(entry.mu);
  std::string encoded = description.SerializeAsString();
  if (entry.described && encoded == entry.description) return absl::OkStatus();

  ChannelDefinition definition{.name = entry.route.channel};
  for (const std::string& action : description.actions())
    definition.actions.push_back({action, Forward(action)});
  for (const v1::Timer& timer : description.timers()) {
    definition.timers.push_back(
        {timer.name(), std::chrono::milliseconds(timer.period_ms()), Forward(timer.name())});
  }
  if (const absl::Status status = redefine_(definition); !status.ok())
    return entry.route.backend->Nonsense(status);
  entry.description = std::move(encoded);
  entry.described = true;
  return absl::OkStatus();
}

}  // namespace hawser
