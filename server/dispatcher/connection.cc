#include "server/dispatcher/connection.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/status.h"
#include "server/dispatcher/connection_jobs.h"
#include "server/dispatcher/costs.h"
#include "server/dispatcher/frame.h"
#include "server/outbox/events.h"

namespace hawser {

Connection::Connection(Dispatcher& dispatcher, uint64_t id, std::string peer,
                       std::shared_ptr<Outbox> outbox)
    : dispatcher_(dispatcher),
      id_(id),
      peer_(std::move(peer)),
      outbox_(std::move(outbox)),
      queue_(std::make_shared<SerialQueue>(id,
                                           [outbox = outbox_] {
                                             Wakeups wakeups;
                                             outbox->Wake(wakeups);
                                           })),
      account_(dispatcher.state_.Open()),
      subscriber_(dispatcher.hub(), *outbox_),
      session_(*this) {}

Connection::~Connection() {
  slot_.reset();
  dispatcher_.Forget(*this);
}

void Connection::Open(Handshake handshake, Lease slot) {
  slot_ = std::move(slot);
  if (const absl::Status room = Resize(own_charge_, CostOf(handshake)); !room.ok()) {
    return Refuse(room, true);
  }
  handshake.connection_id = ConnectionName(id_);
  handshake.deadline = opened_ + dispatcher_.options().auth_timeout;
  Action* admission = dispatcher_.gatekeeper().admission();
  if (admission == nullptr) return Admit(handshake);
  Post(*admission, [this, handshake = std::move(handshake)]() mutable { Admit(handshake); });
}

void Connection::Admit(Handshake& handshake) {
  if (abandoned_) return;  // After a stampede, the queue is full of clients that gave up.
  Attempt knock = Knock();
  knock.traceparent = handshake.traceparent();
  if (const absl::Status status = dispatcher_.gatekeeper().Admit(handshake); !status.ok()) {
    return Refuse(knock, handshake.identity, status, absl::IsUnavailable(status));
  }
  handshake.metadata.clear();
  if (const absl::Status room = Resize(own_charge_, CostOf(handshake)); !room.ok()) {
    return Refuse(knock, handshake.identity, room, true);
  }
  session_.Begin(std::move(handshake.identity), std::move(handshake.grants));
  expires_ = handshake.expires;
  admitted_ = true;
  if (!judged_.exchange(true)) Record(knock, absl::OkStatus());
  const Options& options = dispatcher_.options();
  outbox_->Send(events::Encode(
      events::Welcome{.connection = id_,
                      .identity = identity(),
                      .heartbeat = options.heartbeat,
                      .max_message_size = options.max_message_size,
                      .max_frame_size = options.frame_limit(),
                      .max_frame_commands = static_cast<size_t>(options.max_frame_commands)}));
}

void Connection::Refuse(const Attempt& knock, std::string_view identity, const absl::Status& why,
                        bool reconnect) {
  if (!judged_.exchange(true)) dispatcher_.outcomes().Record(knock, {id_, identity}, why);
  Expel({CloseReason::kRejected, why, reconnect});
}

std::string_view Connection::identity() const {
  return admitted_ ? session_.identity() : std::string_view();
}

void Connection::Receive(Bytes bytes) {
  if (closed_ || !dispatcher_.accepting()) return;
  absl::StatusOr<Frame> frame = Frame::FromClientFrame(std::move(bytes), dispatcher_.options());
  if (!frame.ok()) return End({CloseReason::kBadFrame, frame.status()});
  const Time now = Clock::now();
  progress_.Received(now, frame->commands, frame->bytes.size());
  if (frame->commands == 0) return;
  // With nothing queued, a connection always has its turn for a frame no larger than it is itself.
  const bool idle = queue_->bytes() == 0;
  if (!idle || frame->footprint() > 4 * kKiB) {
    const absl::Status room =
        dispatcher_.CheckRoomInQueue(frame->footprint(), idle && frame->only_publishes());
    // It cannot be unread. The Goodbye tells the client to send it again, so nothing is lost.
    if (!room.ok()) return End({CloseReason::kOverloaded, room, true});
  }
  accepted_ += frame->commands;
  dispatcher_.executor().Submit(
      queue_, std::make_unique<FrameJob>(shared_from_this(), *std::move(frame), now));
}

void Connection::Close() {
  if (std::exchange(closed_, true)) return;
  const Ending ending = outbox_->ending().value_or(Ending());
  dispatcher_.disconnects_[static_cast<size_t>(ending.reason)].Add();
  // A refusal was counted as the outcome of its admission.
  if (ending.reason != CloseReason::kRejected) dispatcher_.outcomes().CountLimitOf(ending.status);
  if (!ending.status.ok()) {
    Log(ending.reason == CloseReason::kSlowSubscriber ? LogLevel::kWarning : LogLevel::kDebug,
        "connection {} from {} ends: {}", ConnectionName(id_), peer_, MessageOf(ending.status));
  }
  dispatcher_.executor().Submit(queue_,
                                std::make_unique<CloseJob>(shared_from_this(), ending.status.ok()));
}

void Connection::Detach() {
  const bool said_goodbye =
      outbox_->state().finished && outbox_->ending().value_or(Ending()).status.ok();
  if (admitted_ && !said_goodbye) dispatcher_.broken_.Add();
  slot_.reset();
  outbox_->Detach();
  Abandon();
  Close();
}

void Connection::Expel(Ending ending) {
  expelled_ = true;
  End(std::move(ending));
  Abandon();
}

void Connection::Abandon() {
  if (abandoned_.exchange(true)) return;
  cancellation_.Notify();
  subscriber_.Close();
  outstanding_.GiveUp();
}

void Connection::CheckDeadlines(Time now) {
  if (abandoned_) {
    // Its subscriptions have ended, so it must not look alive for as long as a handler is stuck.
    goodbye_by_ = std::min(goodbye_by_, now + std::chrono::seconds(2));
    if (now >= goodbye_by_) outbox_->Finish(accepted_);
    return;
  }
  const Duration timeout = dispatcher_.options().auth_timeout;
  if (admitted_ && now >= expires_) {
    Expel({CloseReason::kTokenExpired,
           absl::UnauthenticatedError("the token has expired; reconnect with a new one"), true});
  } else if (!admitted_ && now - opened_ >= timeout) {
    Refuse(Limit("auth-timeout")
               .Exceeded("the broker could not admit this client within {}",
                         FormatSeconds(ToSeconds(timeout))),
           true);
    outbox_->Finish(0);  // Nothing was accepted, so the Goodbye need not wait for a worker.
  }
}

Lease Connection::BeginOutstanding(size_t bytes) {
  outstanding_.Begin(bytes + 1);
  return MakeLease([self = shared_from_this(), bytes] { self->outstanding_.End(bytes + 1); });
}

void Connection::AwaitOutstanding(Outstanding::Callback then) {
  dispatcher_.executor().Suspend(*queue_);
  outstanding_.Then(
      [self = shared_from_this(), then = std::move(then)](absl::Status status) mutable {
        then(std::move(status));
        self->dispatcher_.executor().Resume(self->queue_);
      });
}

void Connection::Enter(Turnstile& turnstile) {
  dispatcher_.executor().Suspend(*queue_);
  turnstile.Enter([&executor = dispatcher_.executor(), queue = queue_] { executor.Resume(queue); });
}

absl::Status Connection::Resize(Charge& charge, size_t bytes) const {
  if (charge.Resize(bytes)) return absl::OkStatus();
  return Limit("max-state-size")
      .Exceeded(
          "this connection holds {} and needs {} more, but its share of the broker's memory is {}",
          FormatSize(static_cast<double>(account_->held.Get())),
          FormatSize(static_cast<double>(bytes - charge.bytes())),
          FormatSize(static_cast<double>(account_->budget.share())));
}

absl::StatusOr<Lease> Connection::Reserve(const Subscriber::Holdings& holdings,
                                          std::string_view topic, Presence presence) const {
  const bool again = holdings.contains(topic);
  if (!again && subscriber_.count() >= dispatcher_.options().max_subscriptions) {
    return Limit("max-subscriptions")
        .Exceeded("this connection already has {} subscriptions", subscriber_.count());
  }
  const auto charge = std::make_shared<Charge>(account_);
  // Subscribing twice is harmless: this lease takes the place of the earlier one.
  if (again) charge->Force(CostOfSubscription(topic, Presence::kNone));
  HAWSER_RETURN_IF_ERROR(Resize(*charge, CostOfSubscription(topic, presence)));
  return charge;
}

void Connection::Attach(const Subscriber::Holdings& holdings, std::string_view topic,
                        Presence presence, Lease lease) {
  Backplane& backplane = dispatcher_.backplane();
  if (presence == Presence::kJoin) {
    const std::string member =
        identity().empty() ? "#" + ConnectionName(id_) : std::string(identity());
    lease = Together(std::move(lease), backplane.Attend(topic, member));
  }
  if (presence != Presence::kNone) {
    lease = Together(std::move(lease), backplane.Follow(topic));
    lease = Together(std::move(lease), dispatcher_.presence().Watch(topic, *outbox_));
  }
  subscriber_.Attach(holdings, topic, std::move(lease));
}

void Connection::Post(Action& action, absl::AnyInvocable<void()> run) {
  dispatcher_.executor().Submit(
      queue_, MakeJob({&action, 1}, [self = shared_from_this(), run = std::move(run)]() mutable {
        run();
        self->AfterOutstanding([self](const absl::Status& status) {
          if (!status.ok()) self->dispatcher_.outcomes().CountError(status);
        });
        self->dispatcher_.ShedBacklog();
      }));
}

void Connection::PostAside(Job::Step step, absl::AnyInvocable<void()> run) {
  std::shared_ptr<SerialQueue> queue;
  {
    const MutexLock lock(aside_mu_);
    std::shared_ptr<SerialQueue>& own = aside_[step.action->lane];
    if (own == nullptr) own = std::make_shared<SerialQueue>(id_);
    queue = own;
  }
  dispatcher_.executor().Submit(
      queue, MakeJob(step, [self = shared_from_this(), run = std::move(run)]() mutable {
        run();
        self->dispatcher_.ShedBacklog();
      }));
}

void Connection::ReviewGrants() {
  if (!admitted_ || !session_.HasLostAGrant()) return;
  Expel({CloseReason::kKicked,
         absl::AbortedError("a subscription is no longer granted, since --allow-topics changed"),
         true});
}

}  // namespace hawser
