#include "server/channel/instance.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "base/status.h"
#include "proto/connection_id.h"
#include "proto/topic.h"
#include "server/budget/costs.h"
#include "server/channel/guarded.h"

namespace hawser {

Instance::Instance(const Parts& parts, Caller& caller, std::shared_ptr<const ChannelType> type,
                   std::string handle)
    : parts_(parts),
      caller_(caller),
      type_(std::move(type)),
      handle_(std::move(handle)),
      charge_(caller.NewCharge()),
      channel_charge_(caller.NewCharge()) {}

absl::Status Instance::Join(const commands::Join& join, const Attempt& attempt) {
  HAWSER_RETURN_IF_ERROR(charge_.Resize(CostOfInstance(join, type_->timers.size())));
  params_ = join.params;
  for (const auto& [topic, since] : join.since) {
    if (topic.size() <= kMaxTopicSize) since_[topic] = since;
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
  if (std::cmp_greater(since_.size(), parts_.options->max_params)) since_.clear();
  type_ = parts_.catalog.Find(type_->name);  // Joined may have redefined it.
  timers_.resize(type_->timers.size());
  turnstile_.Enter([] {});  // The first tick must not overtake the arming of the others.
  for (size_t i = 0; i < timers_.size(); ++i) Arm(i, Clock::now() + type_->timers[i].period);
  turnstile_.Leave();
  return status;
}

const ChannelType::Method* Instance::FindAction(std::string_view name) {
  const Catalog& catalog = parts_.catalog;
  if (const uint64_t version = catalog.version();
      std::exchange(latest_version_, version) != version) {
    latest_ = catalog.Find(type_->name);
  }
  const auto found = latest_->actions.find(name);
  return found == latest_->actions.end() ? nullptr : &found->second;
}

std::string Instance::connection_id() const { return ConnectionName(caller_.id()); }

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
  Record(attempt, Leave(attempt));
}

void Instance::LeaveAside(Lease until_left) {
  RunAside({type_->leave, 0}, [this, until_left = std::move(until_left)] { LeaveUnasked(); });
}

void Instance::RunAside(Job::Step step, absl::AnyInvocable<void()> run) {
  turnstile_.Enter(
      [caller = caller_.Share(), self = shared_from_this(), step, run = std::move(run)]() mutable {
        caller->PostAside(step, [self = std::move(self), run = std::move(run)]() mutable {
          self->aside_ = true;
          run();
          self->aside_ = false;
          self->turnstile_.Leave();
        });
      });
}

absl::Status Instance::Run(const Attempt& attempt, absl::FunctionRef<absl::Status()> code) {
  deadline_ = attempt.started + parts_.options->handler_timeout;
  traceparent_ = attempt.traceparent;
  absl::Status status = Guarded(attempt.kind->channel, attempt.kind->name, code);
  traceparent_ = {};
  if (Clock::now() >= deadline_) parts_.outcomes.Count("handler-timeout");
  return status;
}

void Instance::Record(const Attempt& attempt, const absl::Status& status) {
  parts_.outcomes.Record(attempt, {caller_.id(), identity()}, status);
}

bool Instance::AwaitCancellation(Duration patience) const {
  const Duration wait = std::min(patience, deadline_ - Clock::now());
  if (leaving_) {
    std::this_thread::sleep_for(wait);
  } else if (caller_.AwaitAbandonment(wait)) {
    return true;
  }
  return Clock::now() >= deadline_;
}

void Instance::Release() {
  channel_.reset();
  for (const Timers::Id& timer : timers_) parts_.timers.Cancel(timer);
  for (const std::string& topic : StringSet(streams_)) StopStreaming(topic);
}

// Only a tick that has run arms the next, so at most one ever waits.
void Instance::Arm(size_t timer, Time due) {
  timers_[timer] = parts_.timers.At(due, [weak_caller = std::weak_ptr(caller_.Share()),
                                          weak_self = weak_from_this(), type = type_, timer, due] {
    const auto caller = weak_caller.lock();
    if (caller == nullptr || !caller->wants_ticks()) return;
    const auto tick = [weak_self, timer, due] {
      if (const auto self = weak_self.lock()) self->Tick(timer, due);
    };
    StepKind& kind = *type->timers[timer].kind;
    if (!type->remote) return caller->Post(kind, tick);
    if (const auto self = weak_self.lock()) self->RunAside({&kind, 1}, tick);
  });
}

void Instance::Tick(size_t timer, Time due) {
  // A tick that has waited may find that there is nobody left to do it for.
  if (leaving_ || !caller_.wants_ticks()) return;
  const ChannelType::Method& method = type_->timers[timer];
  const Attempt attempt{method.kind, due, Clock::now()};
  Record(attempt, Call(method, "", attempt).status());
  // Keeps the beat, and skips the ticks that were missed.
  Arm(timer, due + ((Clock::now() - due) / method.period + 1) * method.period);
}

absl::Status Instance::Transmit(std::string_view data) {
  HAWSER_RETURN_IF_ERROR(CheckDataSize(data.size(), *parts_.options));
  caller_.Send(events::Transmission{handle_, std::string(data)});
  return absl::OkStatus();
}

absl::Status Instance::StreamFrom(std::string_view topic, Presence presence) {
  HAWSER_RETURN_IF_ERROR(ValidateTopic(topic));
  if (streams_.contains(topic)) return absl::OkStatus();
  const auto since = since_.find(topic);
  const Start start = since == since_.end() ? Start(FromNow()) : Start(since->second);
  HAWSER_RETURN_IF_ERROR(
      caller_.StartStream(streams_, {handle_, topic, start, presence}, deadline_));
  since_.erase(topic);
  return absl::OkStatus();
}

void Instance::StopStreaming(std::string_view topic) {
  if (caller_.StopStream(streams_, topic)) {
    caller_.Send(events::StreamChange{handle_, std::string(topic)});
  }
}

absl::Status Instance::Broadcast(std::string_view topic, std::string_view data,
                                 const Headers& headers) {
  return parts_.broadcaster.Broadcast(topic, data, headers, identity(), [&]() -> MessageLog::Done {
    if (!aside_) return caller_.NewTicket(data.size());
    // No reply waits for this outcome, and another command's must not.
    return [&outcomes = parts_.outcomes, alive = caller_.Share()](const absl::Status& status) {
      if (!status.ok()) outcomes.CountError(status);
    };
  });
}

void Instance::Disconnect(std::string_view reason, bool reconnect) {
  caller_.Expel({CloseReason::kKicked, absl::AbortedError(std::string(reason)), reconnect});
}

absl::Status Instance::Hold(size_t bytes) { return channel_charge_.Resize(bytes); }

}  // namespace hawser
