#include "server/dispatcher/connection.h"

#include <algorithm>
#include <utility>

#include "base/logging.h"
#include "base/status.h"
#include "server/dispatcher/close_job.h"
#include "server/dispatcher/frame_job.h"
#include "server/dispatcher/queue_room.h"

namespace hawser {
namespace {

// An abandoned connection gets no messages, so it must not look alive for as long as a handler is
// stuck.
constexpr Duration kPatienceWithHandlers = std::chrono::seconds(2);
// A connection with nothing queued may always add a frame this small, which is about what the
// connection itself costs.
constexpr size_t kAlwaysRoomFor = 4 * kKiB;
// A connect hook may do without a token, so its client may not know that it should speak first.
constexpr Duration kPatienceWithFirstFrame = std::chrono::seconds(2);

commands::Authenticate* AuthenticateAtStartOf(Frame& frame) {
  if (frame.parts.empty() || frame.parts.front().command == nullptr) return nullptr;
  return std::get_if<commands::Authenticate>(&frame.parts.front().command->kind);
}

}  // namespace

Connection::Connection(const SharedParts& parts, std::string peer,
                       std::shared_ptr<ReadyList> ready_list)
    : options_(parts.options),
      executor_(parts.executor),
      timers_(parts.timers),
      outcomes_(parts.outcomes),
      gatekeeper_(parts.gatekeeper),
      built_ins_(parts.built_ins),
      registry_(parts.registry),
      log_id_(parts.log.id()),
      peer_(std::move(peer)),
      outbox_(
          std::make_shared<Outbox>(std::move(ready_list), parts.backlog, options_->max_pending)),
      account_(parts.state.Open()),
      admission_(gatekeeper_, outcomes_, built_ins_.admission, registry_.NewId(), account_),
      agenda_(parts.executor, id(),
              [outbox = outbox_] {
                Wakeups wakeups;
                outbox->Wake(wakeups);
              }),
      subscriber_(parts.hub, *outbox_),
      session_(parts, own_parts()),
      framer_(parts.hub, parts.backlog, subscriber_, *outbox_) {}

Connection::~Connection() {
  slot_.reset();
  registry_.Remove(id());
}

bool Connection::Register(Handshake& handshake) {
  agenda_.SetOwner(weak_from_this());
  registry_.Add(id(), weak_from_this());
  if (!registry_.accepting()) {
    End(Phase::kDraining, ShutdownEnding());
    return false;
  }
  handshake.connection_id = ConnectionName(id());
  handshake.deadline = opened() + options_->auth_timeout;
  absl::StatusOr<Lease> slot = registry_.TakeSlot(peer_);
  const absl::Status room = slot.ok() ? admission_.Hold(handshake) : slot.status();
  if (slot.ok()) slot_ = *std::move(slot);
  if (!room.ok()) Refuse(room);
  return room.ok();
}

void Connection::Open(const SharedParts& parts, Delegate::Make make_delegate) {
  if (Handshake handshake; !Register(handshake)) return;
  absl::StatusOr<std::unique_ptr<Delegate>> made = make_delegate(parts, own_parts());
  if (!made.ok()) return Refuse(made.status());
  const Job::Step step = (session_.delegate() = *std::move(made))->StepOfAdmission();
  admission_.CountAs(*step.kind);
  agenda_.Post(step, [this] { AdmitByDelegate(); });
}

void Connection::Open(Handshake handshake, TokenIn token_in) {
  if (!Register(handshake)) return;
  token_may_come_ =
      token_in == TokenIn::kMetadataOrFirstCommand && !handshake.metadata.contains("authorization");
  if (admission_.step_kind() == nullptr) {
    Applicant applicant{std::move(handshake)};
    Admit(applicant);
  } else if (token_may_come_) {
    doorstep_ = std::make_unique<Doorstep>(std::move(handshake), account_);
  } else {
    QueueAdmission({std::move(handshake)});
  }
}

void Connection::Knock(const commands::Authenticate* with) {
  Handshake handshake = *std::exchange(doorstep_->handshake, std::nullopt);
  if (with != nullptr && !with->token.empty()) {
    handshake.metadata.emplace("authorization", "Bearer " + with->token);
  }
  const absl::Status room = admission_.Hold(handshake);
  room.ok() ? QueueAdmission({std::move(handshake)}) : Refuse(room);
}

void Connection::QueueAdmission(Applicant applicant) {
  agenda_.Post({admission_.step_kind(), 1},
               [this, applicant = std::move(applicant)]() mutable { Admit(applicant); });
}

void Connection::Admit(Applicant& applicant) {
  // After a stampede, the queue is full of clients that gave up.
  if (phase() >= Phase::kAbandoned) return;
  const Time asked = Clock::now();
  const auto verdict = gatekeeper_.Admit(applicant, [&] { return agenda_.Suspend(); });
  if (!verdict) return QueueAdmission(std::move(applicant));
  Conclude(applicant.handshake, *verdict, asked);
}

void Connection::AdmitByDelegate() {
  if (phase() >= Phase::kDraining) return;
  const Time asked = Clock::now();
  const absl::StatusOr<std::string> identity = session_.delegate()->Admit();
  Handshake handshake{.identity = identity.value_or("")};
  Conclude(handshake, identity.ok() ? gatekeeper_.bans().Check(*identity) : identity.status(),
           asked);
}

void Connection::Conclude(Handshake& handshake, const absl::Status& verdict, Time asked) {
  if (std::optional<Ending> refusal = admission_.Decide(handshake, verdict, asked)) {
    return End(Phase::kExpelled, *std::move(refusal));
  }
  life_.MoveTo(Phase::kOpen);
  const Options& options = *options_;
  outbox_->Send(
      events::Welcome{.connection = id(),
                      .identity = admission_.identity(),
                      .heartbeat = options.heartbeat,
                      .max_message_size = options.max_message_size,
                      .max_frame_size = options.frame_limit(),
                      .max_frame_commands = static_cast<size_t>(options.max_frame_commands),
                      .log_id = log_id_,
                      .unix_milliseconds = UnixMilliseconds(),
                      .expires = admission_.expires()});
}

void Connection::Receive(absl::StatusOr<Frame> frame) {
  if (last_job_queued_ || !registry_.accepting()) return;
  if (!frame.ok()) return End(Phase::kDraining, {CloseReason::kBadFrame, frame.status()});
  commands::Authenticate* opening =
      std::exchange(token_may_come_, false) ? AuthenticateAtStartOf(*frame) : nullptr;
  if (opening != nullptr) opening->opens = true;
  if (doorstep_ == nullptr) return Accept(*std::move(frame));
  if (const absl::Status room = doorstep_->charge.Resize(frame->footprint()); !room.ok()) {
    return Refuse(room);
  }
  doorstep_->frame = *std::move(frame);
  if (doorstep_->handshake) Knock(opening);
}

void Connection::Accept(Frame frame) {
  HAWSER_CHECK(admission_.admitted());
  const Time now = Clock::now();
  progress_.Received(now, frame.commands, frame.size());
  if (frame.commands == 0) return;
  if (const bool idle = queue().bytes() == 0; !idle || frame.footprint() > kAlwaysRoomFor) {
    const absl::Status room =
        CheckRoomInQueue(executor_, *options_, frame.footprint(), idle && frame.only_publishes());
    // It cannot be unread. The Goodbye tells the client to send it again, so nothing is lost.
    if (!room.ok()) return End(Phase::kDraining, {CloseReason::kOverloaded, room, true});
  }
  accepted_ += frame.commands;
  agenda_.Submit(std::make_unique<FrameJob>(agenda_.Share(session_), life_, built_ins_,
                                            std::move(frame), now));
}

Outbox::State Connection::FollowOutbox() {
  if (doorstep_ != nullptr && phase() == Phase::kOpen) {
    std::optional<Frame> first = std::move(std::exchange(doorstep_, nullptr)->frame);
    if (first) Receive(*std::move(first));
  }
  const Outbox::State state = outbox_->state();
  // An outbox cuts itself under the hub's locks, where it cannot tell the connection.
  if (state.cut) life_.MoveTo(Phase::kAbandoned);
  if (state.ending && !std::exchange(last_job_queued_, true)) QueueLastJob();
  return state;
}

void Connection::QueueLastJob() {
  doorstep_.reset();
  const Ending ending = outbox_->ending();
  registry_.CountEnding(ending.reason);
  // A refusal was counted as the outcome of its admission.
  if (ending.reason != CloseReason::kRejected) outcomes_.CountLimitOf(ending.status);
  if (!ending.status.ok()) {
    Log(ending.reason == CloseReason::kSlowSubscriber ? LogLevel::kWarning : LogLevel::kDebug,
        "connection {} from {} ends: {}", ConnectionName(id()), peer_, MessageOf(ending.status));
  }
  agenda_.Submit(std::make_unique<CloseJob>(session_, own_parts(), built_ins_.close, timers_,
                                            /*finish_replays=*/ending.status.ok()));
}

void Connection::CheckDeadlines(Time now) {
  const bool silent = doorstep_ != nullptr && doorstep_->handshake;
  if (phase() >= Phase::kAbandoned) {
    goodbye_by_ = std::min(goodbye_by_, now + kPatienceWithHandlers);
    if (now >= goodbye_by_) outbox_->SayGoodbye(accepted_);
  } else if (admission_.admitted()) {
    if (auto ending = admission_.Review(now)) End(Phase::kExpelled, *std::move(ending));
  } else if (const Duration timeout = options_->auth_timeout; now - opened() >= timeout) {
    const std::string time = FormatSeconds(ToSeconds(timeout));
    // A client that is silent has only itself to blame, so that counts against no shared limit.
    Refuse(silent ? Error(Code::kUnauthenticated,
                          "no first frame, with the command `authenticate`, came within {} "
                          "(--auth-timeout)",
                          time)
                  : Limit("auth-timeout")
                        .Exceeded("the broker could not admit this client within {}", time));
    outbox_->SayGoodbye(0);  // Nothing was accepted, so it need not wait for a worker.
  } else if (silent && !gatekeeper_.needs_a_token() &&
             now - opened() >= std::min(kPatienceWithFirstFrame, timeout / 2)) {
    token_may_come_ = false;
    Knock(nullptr);
  }
}

void Connection::OnStreamGone() {
  const bool in_good_order = outbox_->state().finished && outbox_->ending().status.ok();
  if (admission_.admitted() && !in_good_order) registry_.CountBroken();
  slot_.reset();
  outbox_->Detach();
  FollowOutbox();
}

}  // namespace hawser
