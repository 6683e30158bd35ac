#include "server/dispatcher/dispatcher.h"

#include <algorithm>
#include <utility>

#include "base/cpu.h"
#include "base/status.h"
#include "base/text.h"
#include "hawser/v1/broker.pb.h"
#include "proto/topic.h"
#include "server/dispatcher/connection.h"
#include "server/dispatcher/publish_job.h"

namespace hawser {

Ending ShutdownEnding() {
  return {CloseReason::kShutdown, absl::UnavailableError("the broker is shutting down"), true};
}

Dispatcher::Dispatcher(const Options& options, ConnectHook connect_hook, bool open_topics)
    : options_(options),
      connect_hook_(std::move(connect_hook)),
      common_topics_(open_topics ? std::vector<std::string>{">"} : options.allow_topics),
      hub_({.history_size = options.history_size, .history_ttl = options.history_ttl}, backlog_),
      executor_({.min_workers = options.min_workers,
                 .max_workers = options.max_workers,
                 .max_commands = static_cast<size_t>(options.max_queue),
                 .max_bytes = options.max_queue_size,
                 .cores = UsableCores()}),
      catalog_(executor_) {
  // Every shard is swept within a quarter of the TTL, but not more often than is cheap.
  timers_.Every(std::clamp<Duration>(options.history_ttl / (4 * Hub::kShards),
                                     std::chrono::milliseconds(10), std::chrono::seconds(1)),
                [this] { hub_.Sweep(); });
}

std::shared_ptr<Connection> Dispatcher::Connect(Handshake handshake, ReadyList& ready_list) {
  auto connection = std::make_shared<Connection>(
      *this, next_id_++, handshake.peer,
      std::make_shared<Outbox>(ready_list, backlog_, options_.max_pending));
  opened_.Add();
  size_t others = 0;
  {
    const MutexLock lock(mu_);
    others = connections_.size();
    connections_.emplace(connection->id(), connection);
  }
  if (!accepting()) {
    connection->End(ShutdownEnding());
  } else if (options_.max_connections > 0 &&
             std::cmp_greater_equal(others, options_.max_connections)) {
    connection->End({CloseReason::kRejected,
                     Error(Code::kResourceExhausted,
                           "the broker already has {} connections (--max-connections)", others),
                     true});
  } else {
    connection->Open(std::move(handshake));
  }
  return connection;
}

void Dispatcher::PublishOnce(Handshake handshake, Bytes request,
                             absl::AnyInvocable<void(absl::StatusOr<Bytes>)> respond) {
  absl::StatusOr<Frame> frame;
  if (!accepting()) {
    frame = ShutdownEnding().status;
  } else if (executor_.full()) {
    frame = absl::ResourceExhaustedError(
        "the broker's queue is full (--max-queue); nothing was published, so try again later");
  } else {
    frame = Frame::FromPublishRequest(std::move(request), kMaxFrameCommands);
  }
  if (!frame.ok()) {
    CountError(frame.status());
    respond(frame.status());
    return;
  }
  executor_.Submit(
      std::make_shared<SerialQueue>(0),
      std::make_unique<PublishJob>(*this, std::move(handshake), connect_hook_ != nullptr,
                                   *std::move(frame), std::move(respond)));
}

std::vector<std::shared_ptr<Connection>> Dispatcher::Connections() const {
  std::vector<std::shared_ptr<Connection>> all;
  const MutexLock lock(mu_);
  all.reserve(connections_.size());
  for (const auto& [id, weak] : connections_) {
    if (auto connection = weak.lock()) all.push_back(std::move(connection));
  }
  return all;
}

bool Dispatcher::AwaitNoConnections(Time deadline) {
  const MutexLock lock(mu_);
  while (!connections_.empty() && no_connections_.WaitUntil(mu_, deadline)) {
  }
  return connections_.empty();
}

void Dispatcher::Forget(uint64_t id) {
  const MutexLock lock(mu_);
  connections_.erase(id);
  if (connections_.empty()) no_connections_.SignalAll();
}

absl::Status Dispatcher::Admit(Handshake& handshake) const {
  if (connect_hook_ != nullptr) {
    HAWSER_RETURN_IF_ERROR(Guarded(catalog_.connect, [&] { return connect_hook_(handshake); }));
  }
  if (handshake.identity.size() > kMaxTopicSize || !IsUtf8(handshake.identity)) {
    return absl::InvalidArgumentError("an identity must be at most 255 bytes of UTF-8");
  }
  for (std::vector<std::string>* granted :
       {&handshake.grants.publish, &handshake.grants.subscribe}) {
    for (const std::string& pattern : *granted) HAWSER_RETURN_IF_ERROR(ValidatePattern(pattern));
    granted->insert(granted->end(), common_topics_.begin(), common_topics_.end());
  }
  return absl::OkStatus();
}

absl::Status Dispatcher::CheckSize(size_t size) const {
  if (size <= options_.max_message_size) return absl::OkStatus();
  return Error(Code::kResourceExhausted,
               "the message has {} bytes; the limit is {} (--max-message-size)", size,
               options_.max_message_size);
}

absl::Status Dispatcher::CheckPublish(std::string_view topic, const Grants& grants) const {
  HAWSER_RETURN_IF_ERROR(ValidateTopic(topic));
  if (Grants::Allow(grants.publish, topic)) return absl::OkStatus();
  return Error(Code::kPermissionDenied,
               "publishing to {} is not granted; go through a channel, or see --allow-topics",
               Quoted(topic));
}

absl::Status Dispatcher::Broadcast(std::string_view topic, std::string_view data,
                                   const Headers& headers, std::string_view sender) {
  HAWSER_RETURN_IF_ERROR(ValidateTopic(topic));
  v1::Publication only_headers;
  size_t size = data.size();
  for (const auto& [name, value] : headers) {
    if (!IsUtf8(name) || !IsUtf8(value)) {
      return Error(Code::kInvalidArgument, "header {} is not UTF-8", Quoted(name));
    }
    size += name.size() + value.size();
    (*only_headers.mutable_headers())[name] = value;
  }
  HAWSER_RETURN_IF_ERROR(CheckSize(size));
  const std::string encoded = only_headers.SerializeAsString();
  const Publication publication{.topic = topic, .data = data, .headers = encoded};
  Wakeups wakeups;
  hub_.Publish({&publication, 1}, sender, Clock::now(), wakeups);
  ShedBacklog();
  return absl::OkStatus();
}

void Dispatcher::ShedBacklog() {
  const auto too_much = [this] {
    return std::cmp_greater(backlog_.Get(), options_.max_pending_total);
  };
  if (!too_much()) return;
  std::vector<std::pair<size_t, std::shared_ptr<Connection>>> behind;
  const MutexLock lock(shed_mu_);
  if (!too_much()) return;
  for (auto& connection : Connections()) {
    if (const size_t pending = connection->outbox().pending(); pending > 0) {
      behind.emplace_back(pending, std::move(connection));
    }
  }
  std::sort(behind.rbegin(), behind.rend());
  for (size_t i = 0; i < behind.size() && too_much(); ++i) {
    behind[i].second->End(
        {CloseReason::kSlowSubscriber,
         absl::ResourceExhaustedError(
             "slow subscriber: the broker holds too many unsent messages (--max-pending-total), "
             "and this connection is furthest behind; resume from the last position"),
         true});
  }
}

void Dispatcher::CountError(const absl::Status& status) {
  errors_[static_cast<size_t>(status.code())].Add();
}

}  // namespace hawser
