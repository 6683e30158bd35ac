#include "server/dispatcher/dispatcher.h"

#include <algorithm>
#include <utility>

#include "base/cpu.h"
#include "base/status.h"
#include "base/text.h"
#include "hawser/v1/broker.pb.h"
#include "proto/topic.h"
#include "server/backplane/local.h"
#include "server/budget/plan.h"
#include "server/dispatcher/connection.h"
#include "server/dispatcher/costs.h"
#include "server/dispatcher/publish_job.h"

namespace hawser {

Ending ShutdownEnding() {
  return {CloseReason::kShutdown, absl::UnavailableError("the broker is shutting down"), true};
}

Dispatcher::Dispatcher(const LiveOptions& options, Gatekeeper::Policy policy)
    : options_(options),
      state_(options->max_state_size),
      hub_({.history_size = options->history_size, .history_ttl = options->history_ttl}, backlog_),
      executor_({.min_workers = options->min_workers,
                 .max_workers = options->max_workers,
                 .max_commands = static_cast<size_t>(options->max_queue),
                 .max_bytes = options->max_queue_size,
                 .cores = UsableCores()}),
      catalog_(executor_),
      gatekeeper_(options_, std::move(policy), catalog_),
      backplane_(std::make_unique<LocalBackplane>(hub_, presence_)) {
  // Every shard is swept within a quarter of the TTL, but not more often than is cheap.
  timers_.Every(std::clamp<Duration>(options->history_ttl / (4 * Hub::kShards),
                                     std::chrono::milliseconds(10), std::chrono::seconds(1)),
                [this] { hub_.Sweep(); });
}

std::shared_ptr<Connection> Dispatcher::Connect(Handshake handshake,
                                                std::shared_ptr<ReadyList> ready_list) {
  auto connection = std::make_shared<Connection>(
      *this, next_id_++, handshake.peer,
      std::make_shared<Outbox>(std::move(ready_list), backlog_, options_->max_pending));
  opened_.Add();
  {
    const MutexLock lock(mu_);
    connections_.emplace(connection->id(), connection);
  }
  if (!accepting()) {
    connection->End(ShutdownEnding());
  } else if (absl::StatusOr<Lease> slot = TakeSlot(handshake.peer); !slot.ok()) {
    connection->Refuse(slot.status(), true);
  } else {
    connection->Open(std::move(handshake), *std::move(slot));
  }
  return connection;
}

void Dispatcher::PublishOnce(Handshake handshake, Bytes request,
                             absl::AnyInvocable<void(absl::StatusOr<Bytes>)> respond) {
  const auto refused = [&](const absl::Status& status) {
    if (status.ok()) return false;
    const Time now = Clock::now();
    outcomes_.Record({&catalog_.publish, now, now, handshake.traceparent()}, {}, status);
    respond(status);
    return true;
  };
  if (refused(CheckRoomForCall())) return;
  absl::StatusOr<Frame> frame = Frame::FromPublishRequest(std::move(request), options());
  if (refused(frame.status())) return;
  const size_t bytes = frame->footprint() + CostOf(handshake);
  if (refused(CheckRoomInQueue(bytes, /*prompt=*/true))) return;

  commands_of_calls_.Add(frame->commands);
  bytes_of_calls_.Add(bytes);
  Lease share = MakeLease([this, bytes, commands = frame->commands] {
    commands_of_calls_.Subtract(commands);
    bytes_of_calls_.Subtract(bytes);
  });
  executor_.Submit(std::make_shared<SerialQueue>(0),
                   std::make_unique<PublishJob>(*this, std::move(handshake), *std::move(frame),
                                                bytes, std::move(share), std::move(respond)));
}

absl::Status Dispatcher::CheckRoomForCall() const {
  if (!accepting()) return ShutdownEnding().status;
  // Streams may have filled the queue with commands that only wait for each other.
  if (executor_.full() &&
      (executor_.busy() ||
       std::cmp_greater(commands_of_calls_.Get() * Executor::kShares, options_->max_queue) ||
       bytes_of_calls_.Get() * Executor::kShares > options_->max_queue_size)) {
    return (executor_.full_of_bytes() ? Limit("max-queue-size") : Limit("max-queue"))
        .Exceeded("the broker's queue is full; nothing was published, so try again later");
  }
  return CheckRoomInBackplane();
}

absl::Status Dispatcher::CheckRoomInQueue(size_t bytes, bool prompt) const {
  const auto queued = static_cast<size_t>(executor_.gauges().queue_bytes.Get());
  if (queued < options_->max_queue_size) return absl::OkStatus();
  const size_t used = queued - options_->max_queue_size;
  const size_t reserve = QueueReserve(options());
  // A prompt frame soon gives its memory back, so it may have most of what is left.
  if (bytes <= FairShare(reserve, used) || (prompt && used + bytes <= reserve / 8 * 7)) {
    return absl::OkStatus();
  }
  return Limit("max-queue-size")
      .Exceeded("the broker's queue has no room for a frame that takes {}; send it again later",
                FormatSize(static_cast<double>(bytes)));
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

absl::StatusOr<Lease> Dispatcher::TakeSlot(const std::string& peer) {
  const MutexLock lock(mu_);
  if (const auto socket = streams_by_socket_.find(peer);
      socket != streams_by_socket_.end() && socket->second >= options_->max_streams_per_socket) {
    return Limit("max-streams-per-socket")
        .Exceeded("this socket already carries {} streams", options_->max_streams_per_socket);
  }
  if (options_->max_connections > 0 && streams_ >= options_->max_connections) {
    return Limit("max-connections")
        .Exceeded("the broker already has {} connections", options_->max_connections);
  }
  ++streams_;
  ++streams_by_socket_[peer];
  return MakeLease([this, peer] {
    const MutexLock relock(mu_);
    --streams_;
    if (--streams_by_socket_[peer] == 0) streams_by_socket_.erase(peer);
  });
}

void Dispatcher::Forget(const Connection& connection) {
  const MutexLock lock(mu_);
  connections_.erase(connection.id());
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
    return std::cmp_greater(backlog_.Get(), options_->max_pending_total);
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

}  // namespace hawser
