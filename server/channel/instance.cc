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
  return parked() ? status : EndJoin(std::move(status));
}

absl::Status Instance::EndJoin(absl::Status status) {
  if (!status.ok()) {
    Release();
    return status;
  }
  joined_ = true;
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
                                           const Attempt& attempt, std::string_view key) {
  absl::StatusOr<std::string> result = std::string();
  key_ = key;
  const absl::Status status = Run(attempt, [&] {
    result = method.handler(*channel_, data);
    return result.status();
  });
  key_ = {};
  HAWSER_RETURN_IF_ERROR(status);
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

void Instance::Silence() {
  silenced_ = true;
  turnstile_.Enter([alive = caller_.Share(), self = shared_from_this()] {
    self->StopStreams();
    self->turnstile_.Leave();
  });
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
  turnstile_.Enter([alive = caller_.Share(), self = shared_from_this(), step,
                    run = std::move(run)]() mutable { self->PostAside(step, std::move(run)); });
}

void Instance::PostAside(Job::Step step, absl::AnyInvocable<void()> run) {
  caller_.PostAside(step, [this, self = shared_from_this(), run = std::move(run)]() mutable {
    aside_ = true;
    run();
    aside_ = false;
    if (!parked()) return turnstile_.Leave();
    AwaitFeed([this, alive = caller_.Share(), self] {
      PostAside({parked_->attempt.kind, 0}, [this] {
        const Attempt attempt = parked_->attempt;
        Record(attempt, Resume().status());
      });
    });
  });
}

void Instance::AwaitFeed(absl::AnyInvocable<void()> ready) {
  const std::shared_ptr<LogWait> wait = parked_->wait;
  const Timers::Id timeout =
      parts_.timers.At(deadline_, [wait] { wait->GiveUp(LogWait::TooLate()); });
  wait->Then([this, timeout, ready = std::move(ready)](const absl::Status& fed) mutable {
    parts_.timers.Cancel(timeout);
    parked_->fed = fed;
    ready();
  });
}

absl::StatusOr<std::string> Instance::Resume() {
  const std::unique_ptr<Parked> call = std::move(parked_);
  call->charge.Force(0);
  absl::StatusOr<std::string> result;
  absl::Status status = Run(call->attempt, [&] {
    result = call->rest(call->fed.ok()
                            ? StartStream(call->topic, call->presence, std::move(call->prepared))
                            : call->fed);
    return result.status();
  });
  if (!joined_ && !parked()) status = EndJoin(std::move(status));
  HAWSER_RETURN_IF_ERROR(status);
  return result;
}

absl::Status Instance::Run(const Attempt& attempt, absl::FunctionRef<absl::Status()> code) {
  deadline_ = attempt.started + parts_.options->handler_timeout;
  attempt_ = &attempt;
  absl::Status status = Guarded(attempt.kind->channel, attempt.kind->name, code);
  attempt_ = nullptr;
  if (Clock::now() >= deadline_) parts_.outcomes.Count("handler-timeout");
  return status;
}

void Instance::Record(const Attempt& attempt, const absl::Status& status) {
  if (!parked()) parts_.outcomes.Record(attempt, {caller_.id(), identity()}, status);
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
  StopStreams();
}

void Instance::StopStreams() {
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
  if (leaving_ || silenced_ || !caller_.wants_ticks()) return;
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

// The handler goes on when this returns, and may read state that it counts on the stream to keep
// current. So the feed must be ready by then, and the worker has to wait.
absl::Status Instance::StreamFrom(std::string_view topic, Presence presence) {
  return StreamFromOrPark(topic, presence, 0, nullptr).status();
}

absl::StatusOr<bool> Instance::StreamFromOrPark(std::string_view topic, Presence presence,
                                                size_t bytes, Rest rest) {
  HAWSER_RETURN_IF_ERROR(ValidateTopic(topic));
  if (streams_.contains(topic)) return false;
  const auto wait = std::make_shared<LogWait>();
  absl::StatusOr<Lease> prepared =
      caller_.PrepareStream(streams_, StreamOf(topic, presence), {wait, 0});
  HAWSER_RETURN_IF_ERROR(prepared.status());
  // Leave releases everything as soon as Left returns, so that call cannot go on later.
  if (rest != nullptr && !leaving_ && !wait->settled()) {
    // NOLINTNEXTLINE(modernize-make-unique): a Charge cannot be moved into place.
    parked_.reset(new Parked{*attempt_, std::string(topic), presence, *prepared, wait,
                             std::move(rest), caller_.NewCharge()});
    if (parked_->charge.Resize(bytes).ok()) return true;
    parked_.reset();
  }
  HAWSER_RETURN_IF_ERROR(wait->Block(deadline_));
  HAWSER_RETURN_IF_ERROR(StartStream(topic, presence, *std::move(prepared)));
  return false;
}

Caller::Stream Instance::StreamOf(std::string_view topic, Presence presence) const {
  const auto since = since_.find(topic);
  return {handle_, topic, since == since_.end() ? Start(FromNow()) : Start(since->second),
          presence};
}

absl::Status Instance::StartStream(std::string_view topic, Presence presence, Lease prepared) {
  HAWSER_RETURN_IF_ERROR(
      caller_.StartStream(streams_, StreamOf(topic, presence), std::move(prepared)));
  since_.erase(topic);
  return absl::OkStatus();
}

void Instance::StopStreaming(std::string_view topic) {
  if (caller_.StopStream(streams_, topic)) {
    caller_.Send(events::StreamChange{handle_, std::string(topic)});
  }
}

absl::Status Instance::Broadcast(std::string_view topic, std::string_view data,
                                 const Headers& headers, std::string_view key) {
  return parts_.broadcaster.Broadcast(
      topic, data, headers, key, {identity(), caller_.id()}, [&]() -> MessageLog::Done {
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
