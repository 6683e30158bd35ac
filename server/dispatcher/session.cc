#include "server/dispatcher/session.h"

#include <utility>

#include "base/status.h"

namespace hawser {

Session::Session(const SharedParts& shared, const OwnParts& own)
    : options_(shared.options),
      built_ins_(shared.built_ins),
      admission_(own.admission),
      agenda_(own.agenda),
      replier_(shared.outcomes, own.admission, own.outbox),
      subscriptions_(shared, own.admission, own.outbox, own.subscriber, own.account),
      publishes_(shared, own.admission, own.agenda, rate_limit_, replier_),
      subscribes_(shared.gatekeeper, own.admission, own.life, rate_limit_, subscriptions_,
                  own.subscriber),
      caller_(shared, own, subscriptions_),
      instances_(shared.for_instances, caller_),
      renewal_(shared, own, subscribes_, instances_) {}

Session::Obstacle Session::ObstacleTo(const Command* command, const Frame& frame) {
  if (command == nullptr) return publishes_.MustWait(frame) ? Obstacle::kLog : Obstacle::kNone;
  if (agenda_.bytes_in_log() > 0) return Obstacle::kLog;
  if (command->As<commands::Subscribe>() && subscribes_.MustPrepare()) return Obstacle::kFeed;
  return instances_.TryEnterFor(*command) ? Obstacle::kNone : Obstacle::kTurnstile;
}

StepKind& Session::KindOf(const Command* command) const {
  if (command == nullptr) return built_ins_.publish;
  if (command->As<commands::Subscribe>()) return built_ins_.subscribe;
  if (command->As<commands::Unsubscribe>()) return built_ins_.unsubscribe;
  if (command->As<commands::Authenticate>()) return built_ins_.admission;
  StepKind* handler = instances_.KindOf(*command);
  return handler != nullptr ? *handler : built_ins_.unknown;
}

void Session::WaitOut(Obstacle obstacle, std::span<const Frame::Part> parts) {
  const Command* command = parts.front().command.get();
  if (obstacle == Obstacle::kTurnstile) return instances_.EnterFor(*command, agenda_.Suspend());
  if (obstacle == Obstacle::kFeed) subscribes_.Prepare(parts, agenda_);
  if (command == nullptr) publishes_.AwaitRoom();
  agenda_.AfterLog([](const absl::Status& /*already_reported*/) {});
}

void Session::Publish(std::span<const Publication> publications, std::shared_ptr<const Frame> frame,
                      uint32_t index, Attempt attempt) {
  const uint64_t before = std::exchange(sequence_, sequence_ + publications.size());
  publishes_.Run(publications, std::move(frame), index, before, std::move(attempt));
}

bool Session::Run(const Command& command, Attempt attempt) {
  events::Reply reply{.id = command.id, .sequence = ++sequence_, .status = attempt.CheckTrace()};
  if (reply.status.ok()) {
    reply.status =
        std::visit([&](const auto& kind) { return Execute(kind, attempt, reply); }, command.kind);
  }
  if (command.As<commands::Subscribe>()) {
    subscribes_.EndSubscribe();
    if (reply.status.ok()) {
      replier_.Record(attempt, reply.status);  // The hub has sent the reply, ahead of the messages.
      return true;
    }
  }
  return Conclude(
      {std::move(attempt), std::move(reply), command.As<commands::Perform>() != nullptr});
}

void Session::RunByDelegate(std::span<const Frame::Part> parts, const Attempt& attempt) {
  sequence_ += parts.size();
  absl::Status rate;
  for (size_t i = 0; i < parts.size(); ++i) rate.Update(rate_limit_.Check());
  if (rate.ok()) return delegate_->Run(parts, attempt);
  // Its protocol has no way to refuse one command.
  replier_.Record(attempt, rate, parts.size());
  caller_.Expel({CloseReason::kOverloaded, rate, true});
}

bool Session::Resume() {
  Running running = std::move(*std::exchange(parked_, nullptr));
  if (renewal_.unfinished()) {
    running.reply.status = renewal_.Continue();
    return Conclude(std::move(running));
  }
  absl::StatusOr<std::string> data = instances_.Resume();
  running.reply.status = data.status();
  if (data.ok() && running.is_action) running.reply.data = *std::move(data);
  return Conclude(std::move(running));
}

StepKind& Session::KindOfResume() const {
  StepKind* kind = renewal_.unfinished() ? renewal_.next_kind() : nullptr;
  return kind != nullptr ? *kind : built_ins_.wait;
}

bool Session::Conclude(Running running) {
  if (instances_.parked() || renewal_.unfinished()) {
    parked_ = std::make_unique<Running>(std::move(running));
    if (instances_.parked()) instances_.AwaitFeed(agenda_.Suspend());
    return false;
  }
  instances_.ExitTurnstile();
  // The reply waits for the handler's broadcasts. A join or a leave stands even if one fails.
  agenda_.AfterLog([this, running = std::move(running)](const absl::Status& broadcasts) mutable {
    events::Reply& reply = running.reply;
    if (running.is_action) reply.status.Update(broadcasts);
    replier_.Answer(running.attempt, std::move(reply));
  });
  return true;
}

void Session::Unprepare() {
  subscribes_.ForgetPrepared();
  instances_.ExitTurnstile();
}

absl::Status Session::Execute(const commands::Unknown&, const Attempt&, events::Reply&) {
  return absl::InvalidArgumentError(
      "the command is empty, or of a kind that this version of the broker does not know");
}

absl::Status Session::Execute(const commands::Subscribe& subscribe, const Attempt&,
                              events::Reply& reply) {
  return subscribes_.Subscribe(subscribe, reply);
}

absl::Status Session::Execute(const commands::Unsubscribe& unsubscribe, const Attempt&,
                              events::Reply&) {
  return subscribes_.Unsubscribe(unsubscribe);
}

absl::Status Session::Execute(const commands::Join& join, const Attempt& attempt, events::Reply&) {
  HAWSER_RETURN_IF_ERROR(rate_limit_.Check());
  HAWSER_RETURN_IF_ERROR(Gatekeeper::CheckJoin(join.channel, admission_.grants()));
  return instances_.Join(join, attempt);
}

absl::Status Session::Execute(const commands::Perform& perform, const Attempt& attempt,
                              events::Reply& reply) {
  HAWSER_RETURN_IF_ERROR(rate_limit_.Check());
  HAWSER_RETURN_IF_ERROR(CheckKey(perform.key));
  absl::StatusOr<std::string> data = instances_.Perform(perform, attempt);
  HAWSER_RETURN_IF_ERROR(data.status());
  reply.data = *std::move(data);
  return absl::OkStatus();
}

absl::Status Session::Execute(const commands::Leave& leave, const Attempt& attempt,
                              events::Reply&) {
  return instances_.Leave(leave, attempt);
}

absl::Status Session::Execute(const commands::Authenticate& authenticate, const Attempt&,
                              events::Reply&) {
  HAWSER_RETURN_IF_ERROR(rate_limit_.Check());
  return renewal_.Start(authenticate);
}

absl::Status Session::Execute(const commands::Cable&, const Attempt&, events::Reply&) {
  return absl::InternalError("only a delegate runs such a command");
}

}  // namespace hawser
