#include "server/dispatcher/instance.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "absl/synchronization/notification.h"
#include "base/status.h"
#include "hawser/v1/broker.pb.h"
#include "proto/topic.h"
#include "server/dispatcher/connection.h"
#include "server/dispatcher/costs.h"
#include "server/outbox/events.h"

namespace hawser {

Instance::Instance(Connection& connection, std::shared_ptr<const ChannelType> type,
                   std::string handle, const std::string& identity)
    : connection_(connection),
      type_(std::move(type)),
      handle_(std::move(handle)),
      identity_(identity),
      charge_(connection.NewCharge()),
      channel_charge_(connection.NewCharge()) {}

absl::Status Instance::Join(const v1::Join& join, const Attempt& attempt) {
  HAWSER_RETURN_IF_ERROR(connection_.Resize(charge_, CostOfInstance(join, type_->timers.size())));
  for (const auto& [name, value] : join.params()) params_.emplace(name, value);
  for (const auto& [topic, since] : join.since()) {
    if (topic.size() <= kMaxTopicSize) since_[topic] = {since.epoch(), since.offset()};
  }
  absl::Status status = Run(attempt, [&] {
    channel_ = type_->create();
    channel_->host_ = this;
    return channel_->Joined();
  });
  if (!status.ok()) {
    Release();
    return status;
  }
  // Positions for topics that the channel may stream later are kept, but not in any number.
  if (std::cmp_greater(since_.size(), connection_.dispatcher().options().max_params))
    since_.clear();
  type_ = connection_.dispatcher().catalog().Find(type_->name);  // Joined may have redefined it.
  timers_.resize(type_->timers.size());
  turnstile_.Enter([] {});  // The first tick must not overtake the arming of the others.
  for (size_t i = 0; i < timers_.size(); ++i) Arm(i, Clock::now() + type_->timers[i].period);
  turnstile_.Leave();
  return status;
}

const ChannelType::Method* Instance::FindAction(std::string_view name) {
  const Catalog& catalog = connection_.dispatcher().catalog();
  if (const uint64_t version = catalog.version();
      std::exchange(latest_version_, version) != version) {
    latest_ = catalog.Find(type_->name);
  }
  const auto found = latest_->actions.find(name);
  return found == latest_->actions.end() ? nullptr : &found->second;
}

std::string Instance::connection_id() const { return ConnectionName(connection_.id()); }

absl::StatusOr<std::string> Instance::Call(const ChannelType::Method& method, std::string_view data,
                                           const Attempt& attempt) {
  absl::StatusOr<std::string> result = std::string();
  HAWSER_RETURN_IF_ERROR(Run(attempt, [&] {
    result = method.handler(*channel_, data);
    return result.status();
  }));
  return result;
}

absl::Status Instance::Leave(const Attempt& attempt) {
  leaving_ = true;
  absl::Status status = Run(attempt, [&] {
    channel_->Left();
    return absl::OkStatus();
  });
  Release();
  return status;
}

void Instance::LeaveUnasked() {
  const Time now = Clock::now();
  const Attempt attempt{type_->leave, now, now};
  connection_.Record(attempt, Leave(attempt));
}

void Instance::LeaveAside(Lease until_left) {
  RunAside({type_->leave, 0}, [this, until_left = std::move(until_left)] { LeaveUnasked(); });
}

void Instance::RunAside(Job::Step step, absl::AnyInvocable<void()> run) {
  turnstile_.Enter([connection = connection_.shared_from_this(), self = shared_from_this(), step,
                    run = std::move(run)]() mutable {
    connection->PostAside(step, [self = std::move(self), run = std::move(run)]() mutable {
      self->aside_ = true;
      run();
      self->aside_ = false;
      self->turnstile_.Leave();
    });
  });
}

absl::Status Instance::Run(const Attempt& attempt, absl::FunctionRef<absl::Status()> code) {
  deadline_ = attempt.started + connection_.dispatcher().options().handler_timeout;
  traceparent_ = attempt.traceparent;
  absl::Status status = Guarded(*attempt.action, code);
  traceparent_ = {};
  if (Clock::now() >= deadline_) connection_.dispatcher().outcomes().Count("handler-timeout");
  return status;
}

bool Instance::AwaitCancellation(Duration patience) const {
  const Duration wait = std::min(patience, deadline_ - Clock::now());
  if (leaving_) {
    std::this_thread::sleep_for(wait);
  } else if (connection_.AwaitCancellation(wait)) {
    return true;
  }
  return Clock::now() >= deadline_;
}

void Instance::Release() {
  channel_.reset();
  for (const Timers::Id& timer : timers_) connection_.dispatcher().timers().Cancel(timer);
  for (const std::string& topic : Subscriber::Holdings(streams_)) StopStreaming(topic);
}

// Only a tick that has run arms the next, so at most one ever waits.
void Instance::Arm(size_t timer, Time due) {
  timers_[timer] = connection_.dispatcher().timers().At(
      due, [weak_connection = connection_.weak_from_this(), weak_self = weak_from_this(),
            type = type_, timer, due] {
        const auto connection = weak_connection.lock();
        if (connection == nullptr || !connection->dispatcher().accepting()) return;
        const auto tick = [weak_self, timer, due] {
          if (const auto self = weak_self.lock()) self->Tick(timer, due);
        };
        Action& action = *type->timers[timer].action;
        if (!type->remote) return connection->Post(action, tick);
        if (const auto self = weak_self.lock()) self->RunAside({&action, 1}, tick);
      });
}

void Instance::Tick(size_t timer, Time due) {
  // A tick that has waited may find that there is nobody left to do it for.
  if (leaving_ || connection_.abandoned() || !connection_.dispatcher().accepting()) return;
  const ChannelType::Method& method = type_->timers[timer];
  const Attempt attempt{method.action, due, Clock::now()};
  connection_.Record(attempt, Call(method, "", attempt).status());
  // Keeps the beat, and skips the ticks that were missed.
  Arm(timer, due + ((Clock::now() - due) / method.period + 1) * method.period);
}

absl::Status Instance::Transmit(std::string_view data) {
  HAWSER_RETURN_IF_ERROR(connection_.dispatcher().gatekeeper().CheckSize(data.size()));
  connection_.outbox().Send(events::Transmission(handle_, data));
  return absl::OkStatus();
}

absl::Status Instance::StreamFrom(std::string_view topic, Presence presence) {
  HAWSER_RETURN_IF_ERROR(ValidateTopic(topic));
  if (streams_.contains(topic)) return absl::OkStatus();
  absl::StatusOr<Lease> reserved = connection_.Reserve(streams_, topic, presence);
  HAWSER_RETURN_IF_ERROR(reserved.status());
  const auto since = since_.extract(topic);
  const Start start = since ? Start(since.mapped()) : Start(FromNow());
  absl::StatusOr<Lease> listening = Listen(topic, start);
  HAWSER_RETURN_IF_ERROR(listening.status());

  const auto confirm = [&](std::optional<Position> from, uint64_t /*head*/) {
    return events::StreamChange(handle_, topic, from);
  };
  absl::Status status = connection_.subscriber().Add(streams_, topic, start, confirm);
  // A topic that already flows is not rewound: the StreamChange says where it is.
  if (absl::IsFailedPrecondition(status))
    status = connection_.subscriber().Add(streams_, topic, FromNow(), confirm);
  HAWSER_RETURN_IF_ERROR(status);
  connection_.Attach(streams_, topic, presence,
                     Together(*std::move(reserved), *std::move(listening)));
  return absl::OkStatus();
}

// This holds the worker, because the handler goes on, and what it broadcasts next must be
// delivered.
absl::StatusOr<Lease> Instance::Listen(std::string_view topic, const Start& start) {
  Backplane& backplane = connection_.dispatcher().backplane();
  const auto ready = std::make_shared<absl::Notification>();
  Lease lease = backplane.Listen(topic, start, [ready] { ready->Notify(); });
  while (!ready->HasBeenNotified()) {
    HAWSER_RETURN_IF_ERROR(backplane.health());
    if (Clock::now() >= deadline_)
      return absl::DeadlineExceededError("Redis did not confirm the stream in time");
    ready->WaitForNotificationWithTimeout(absl::Milliseconds(50));
  }
  return lease;
}

void Instance::StopStreaming(std::string_view topic) {
  if (connection_.subscriber().Remove(streams_, topic)) {
    connection_.outbox().Send(events::StreamChange(handle_, topic, std::nullopt));
  }
}

absl::Status Instance::Broadcast(std::string_view topic, std::string_view data,
                                 const Headers& headers) {
  if (aside_) {  // No reply waits for the outcome, and another command's must not.
    return connection_.dispatcher().Broadcast(
        topic, data, headers, identity_,
        [connection = connection_.shared_from_this()](const absl::Status& status) {
          if (!status.ok()) connection->dispatcher().outcomes().CountError(status);
        });
  }
  return connection_.dispatcher().Broadcast(
      topic, data, headers, identity_,
      [&outstanding = connection_.outstanding(),
       ticket = connection_.BeginOutstanding(data.size())](const absl::Status& status) {
        if (!status.ok()) outstanding.Fail(status);
      });
}

void Instance::Disconnect(std::string_view reason, bool reconnect) {
  connection_.Expel({CloseReason::kKicked, absl::AbortedError(std::string(reason)), reconnect});
}

absl::Status Instance::Hold(size_t bytes) { return connection_.Resize(channel_charge_, bytes); }

}  // namespace hawser
