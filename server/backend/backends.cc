#include "server/backend/backends.h"

#include <atomic>

#include "absl/strings/str_split.h"
#include "base/mutex.h"
#include "base/status.h"
#include "base/text.h"
#include "server/backend/backend_channel.h"
#include "server/executor/timers.h"

namespace hawser {
namespace {

ChannelDefinition::Handler Forward(std::string action) {
  return [action = std::move(action)](Channel& channel, std::string_view data) {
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
  request.set_peer(client.peer);
  request.set_identity(ToUtf8(client.identity));
  const auto response = backend.Call(&Backend::Stub::Connect, request, client.deadline);
  // A backend in trouble is no verdict on the client, which should try again.
  if (!response.ok()) return absl::UnavailableError(response.status().message());
  if (response->has_reject()) return Rejection(response->reject(), Code::kUnauthenticated);
  if (!response->identity().empty()) client.identity = response->identity();
  Grants& grants = client.grants;
  grants.publish.insert(grants.publish.end(), response->publish().begin(),
                        response->publish().end());
  grants.subscribe.insert(grants.subscribe.end(), response->subscribe().begin(),
                          response->subscribe().end());
  return absl::OkStatus();
}

}  // namespace

struct Backends::Entry {
  BackendChannel::Route route;
  std::atomic<bool> described = false;
  Mutex mu;
  std::string description ABSL_GUARDED_BY(mu);  // The last that was taken, encoded.
  Timers poller;  // Its own thread, so that one backend that hangs does not hold up the others.
};

Backends::Backends() = default;
Backends::~Backends() = default;

absl::Status Backends::AddChannels(const Options& options,
                                   std::deque<ChannelDefinition>& channels) {
  for (const std::string& setting : options.channel_backends) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(setting, absl::MaxSplits('=', 1));
    if (parts.second.empty()) {
      return Error(Code::kInvalidArgument, "{} is not NAME=ADDRESS, such as chat=127.0.0.1:50061",
                   Quoted(setting));
    }
    auto backend =
        Backend::Dial("the backend of channel " + Quoted(parts.first), parts.second, options);
    HAWSER_RETURN_IF_ERROR(Blame(Quoted(setting), backend.status()));
    Entry& entry = *entries_.emplace_back(std::make_unique<Entry>());
    entry.route = {parts.first, *std::move(backend), options.max_message_size,
                   [this, &entry](Time deadline) {
                     return entry.described ? absl::OkStatus() : Describe(entry, deadline);
                   }};
    channels.push_back(
        {.name = parts.first,
         .create = [&entry] { return std::make_unique<BackendChannel>(entry.route); },
         .leaves_room = true});
  }
  return absl::OkStatus();
}

void Backends::Start(Redefine redefine) {
  redefine_ = std::move(redefine);
  for (const auto& entry : entries_) {
    // The backend's line logs failures.
    const auto poll = [this, &polled = *entry] { Describe(polled, Time::max()).IgnoreError(); };
    entry->poller.At(Clock::now(), poll);
    entry->poller.Every(std::chrono::seconds(2), poll);
  }
}

void Backends::Stop() {
  for (const auto& entry : entries_) entry->poller.Stop();
}

absl::Status Backends::Describe(Entry& entry, Time deadline) {
  v1::DescribeRequest request;
  request.set_channel(entry.route.channel);
  const auto response = entry.route.backend->Call(&Backend::Stub::Describe, request, deadline);
  HAWSER_RETURN_IF_ERROR(response.status());
  const MutexLock lock(entry.mu);
  if (entry.described && response->SerializeAsString() == entry.description)
    return absl::OkStatus();

  ChannelDefinition definition{.name = entry.route.channel};
  for (const std::string& action : response->actions())
    definition.actions.push_back({action, Forward(action)});
  for (const v1::Timer& timer : response->timers()) {
    definition.timers.push_back(
        {timer.name(), std::chrono::milliseconds(timer.period_ms()), Forward(timer.name())});
  }
  if (const absl::Status status = redefine_(definition); !status.ok())
    return entry.route.backend->Nonsense(status);
  entry.description = response->SerializeAsString();
  entry.described = true;
  return absl::OkStatus();
}

absl::StatusOr<ConnectHook> MakeBackendHook(const Options& options) {
  auto dialled = Backend::Dial("the connect backend", options.connect_backend, options);
  HAWSER_RETURN_IF_ERROR(dialled.status());
  return [backend = std::shared_ptr<Backend>(*std::move(dialled))](Handshake& client) {
    return Connect(*backend, client);
  };
}

}  // namespace hawser
