#include "server/dispatcher/dispatcher.h"

#include <algorithm>
#include <utility>

#include "base/cpu.h"
#include "base/status.h"
#include "base/text.h"
#include "hawser/v1/broker.pb.h"
#include "proto/topic.h"
#include "server/backplane/local.h"
#include "server/dispatcher/connection.h"
#include "server/dispatcher/publish_job.h"

namespace hawser {

Ending ShutdownEnding() {
  return {CloseReason::kShutdown, absl::UnavailableError("the broker is shutting down"), true};
}

Dispatcher::Dispatcher(const Options& options, Gatekeeper::Policy policy)
    : options_(options),
      hub_({.history_size = options.history_size, .history_ttl = options.history_ttl}, backlog_),
      executor_({.min_workers = options.min_workers,
                 .max_workers = options.max_workers,
                 .max_commands = static_cast<size_t>(options.max_queue),
                 .max_bytes = options.max_queue_size,
                 .cores = UsableCores()}),
      catalog_(executor_),
      gatekeeper_(options_, std::move(policy), catalog_),
      backplane_(std::make_unique<LocalBackplane>(hub_, presence_)) {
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
  const absl::Status room = Remember(connection);
  if (!accepting()) {
    connection->End(ShutdownEnding());
  } else if (!room.ok()) {
    connection->End({CloseReason::kRejected, room, true});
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
    frame = (executor_.full_of_bytes() ? Limit("max-queue-size") : Limit("max-queue"))
                .Exceeded("the broker's queue is full; nothing was published, so try again later");
  } else if (absl::Status room = CheckRoomInBackplane(); !room.ok()) {
    frame = std::move(room);
  } else {
    frame = Frame::FromPublishRequest(std::move(request), options_);
  }
  if (!frame.ok()) {
    CountError(frame.status());
    respond(frame.status());
    return;
  }
  executor_.Submit(std::make_shared<SerialQueue>(0),
                   std::make_unique<PublishJob>(*this, std::move(handshake), *std::move(frame),
                                                std::move(respond)));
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

absl::Status Dispatcher::Remember(const std::shared_ptr<Connection>& connection) {
  const MutexLock lock(mu_);
  connections_.emplace(connection->id(), connection);
  if (++streams_by_socket_[connection->peer()] > options_.max_streams_per_socket) {
    return Limit("max-streams-per-socket")
        .Exceeded("this socket already carries {} streams", options_.max_streams_per_socket);
  }
  if (options_.max_connections > 0 &&
      std::cmp_greater(connections_.size(), options_.max_connections)) {
    return Limit("max-connections")
        .Exceeded("the broker already has {} connections", options_.max_connections);
  }
  return absl::OkStatus();
}

void Dispatcher::Forget(const Connection& connection) {
  const MutexLock lock(mu_);
  connections_.erase(connection.id());
  if (--streams_by_socket_[connection.peer()] == 0) streams_by_socket_.erase(connection.peer());
  if (connections_.empty()) no_connections_.SignalAll();
}

absl::Status Dispatcher::Broadcast(std::string_view topic, std::string_view data,
                                   const Headers& headers, std::string_view sender,
                                   absl::AnyInvocable<void(const absl::Status&)> done) {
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
  const std::string encoded = only_headers.SerializeAsString();
  const Publication publication{.topic = topic,
                                .data = data,
                                .headers = encoded,
                                .header_count = static_cast<uint32_t>(headers.size()),
                                .size = size};
  HAWSER_RETURN_IF_ERROR(gatekeeper_.CheckFit(publication));
  HAWSER_RETURN_IF_ERROR(CheckRoomInBackplane());
  backplane_->Publish({{{&publication, 1}}}, sender,
                      [done = std::move(done)](auto groups, Wakeups&) mutable {
                        done(groups.front().result.status());
                      });
  ShedBacklog();
  return absl::OkStatus();
}

absl::Status Dispatcher::CheckRoomInBackplane() const {
  if (!backplane_->congested()) return backplane_->health();
  return Limit("max-queue-size")
      .Exceeded("too many messages are waiting for Redis; nothing was published");
}

int Dispatcher::Expel(std::string_view identity, const Ending& ending) {
  int count = 0;
  for (const auto& connection : Connections()) {
    if (connection->identity() != identity) continue;
    connection->Expel(ending);
    ++count;
  }
  return count;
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
         Limit("max-pending-total")
             .Exceeded("slow subscriber: the broker holds too many unsent messages, and this "
                       "connection is furthest behind; resume from the last position"),
         true});
  }
}

void Dispatcher::CountError(const absl::Status& status) {
  errors_[static_cast<size_t>(status.code())].Add();
  CountLimitOf(status);
}

void Dispatcher::CountLimitOf(const absl::Status& status) {
  if (const std::optional<size_t> limit = Limit::IndexOf(status)) limit_hits_[*limit].Add();
}

}  // namespace hawser
