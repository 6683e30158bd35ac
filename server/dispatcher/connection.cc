#include "server/dispatcher/connection.h"

#include <utility>

#include "base/log.h"
#include "base/status.h"
#include "server/dispatcher/frame.h"
#include "server/outbox/events.h"

namespace hawser {

// A frame's commands. Consecutive publishes are one step, and any other command is its own.
class Connection::FrameJob final : public Job {
 public:
  FrameJob(std::shared_ptr<Connection> connection, Frame frame)
      : Job(frame.commands, frame.footprint()),
        connection_(std::move(connection)),
        frame_(std::move(frame)),
        publications_(frame_.publications) {}

  Step Next() override {
    Catalog& catalog = connection_->dispatcher_.catalog();
    if (next_ == 0 && connection_->expelled_) return {&catalog.close, frame_.commands};
    accepted_ = true;
    const Frame::Part& part = frame_.parts[next_];
    return {part.command ? &connection_->session_.ActionOf(*part.command) : &catalog.publish,
            part.commands};
  }

  bool Run() override {
    if (!accepted_) return true;
    if (next_ == 0) connection_->session_.BeginFrame(arrival_);
    const Frame::Part& part = frame_.parts[next_++];
    if (part.command != nullptr) {
      connection_->session_.Run(*part.command);
    } else {
      connection_->session_.Publish(publications_.first(part.commands));
      publications_ = publications_.subspan(part.commands);
    }
    connection_->dispatcher_.ShedBacklog();
    return next_ == frame_.parts.size();
  }

 private:
  const std::shared_ptr<Connection> connection_;
  const Frame frame_;
  const Time arrival_ = Clock::now();
  std::span<const Publication> publications_;  // Those still to run.
  size_t next_ = 0;
  bool accepted_ = false;
};

// A connection's last job: a step to wait for replays, one for each channel instance, and one to
// say goodbye.
class Connection::CloseJob final : public Job {
 public:
  CloseJob(std::shared_ptr<Connection> connection, bool finish_replays)
      : Job(0, 0), connection_(std::move(connection)), finish_replays_(finish_replays) {}

  Step Next() override {
    Action* leave = finish_replays_ ? nullptr : connection_->session_.NextToLeave();
    return {leave != nullptr ? leave : &connection_->dispatcher_.catalog().close, 0};
  }

  bool Run() override {
    Connection& connection = *connection_;
    if (std::exchange(finish_replays_, false)) {
      Executor& executor = connection.dispatcher_.executor();
      executor.Suspend(*connection.queue_);
      connection.subscriber_.AfterReplays(
          [&executor, queue = connection.queue_] { executor.Resume(queue); });
      return false;
    }
    if (connection.session_.LeaveOne()) return false;
    connection.subscriber_.Close();
    connection.outbox_->Finish(connection.session_.sequence());
    return true;
  }

 private:
  const std::shared_ptr<Connection> connection_;
  bool finish_replays_;
};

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
      subscriber_(dispatcher.hub(), *outbox_, dispatcher.options().max_subscriptions),
      session_(*this) {}

Connection::~Connection() { dispatcher_.Forget(*this); }

void Connection::Open(Handshake handshake) {
  handshake.deadline = opened_ + dispatcher_.options().auth_timeout;
  Action* admission = dispatcher_.gatekeeper().admission();
  if (admission == nullptr) return Admit(handshake);
  Post(*admission, [this, handshake = std::move(handshake)]() mutable { Admit(handshake); });
}

void Connection::Admit(Handshake& handshake) {
  if (abandoned_) return;  // After a stampede, the queue is full of clients that gave up.
  if (const absl::Status status = dispatcher_.gatekeeper().Admit(handshake); !status.ok()) {
    return Expel({CloseReason::kRejected, status, absl::IsUnavailable(status)});
  }
  session_.Begin(std::move(handshake.identity), std::move(handshake.grants));
  expires_ = handshake.expires;
  admitted_ = true;
  const Options& options = dispatcher_.options();
  outbox_->Send(events::Encode(
      events::Welcome{.connection = id_,
                      .identity = identity(),
                      .heartbeat = options.heartbeat,
                      .max_message_size = options.max_message_size,
                      .max_frame_size = options.frame_limit(),
                      .max_frame_commands = static_cast<size_t>(options.max_frame_commands)}));
}

std::string_view Connection::identity() const {
  return admitted_ ? session_.identity() : std::string_view();
}

void Connection::Receive(Bytes bytes) {
  if (closed_ || !dispatcher_.accepting()) return;
  absl::StatusOr<Frame> frame = Frame::FromClientFrame(std::move(bytes), dispatcher_.options());
  if (!frame.ok()) {
    End({CloseReason::kBadFrame, frame.status()});
  } else if (frame->commands > 0) {
    dispatcher_.executor().Submit(
        queue_, std::make_unique<FrameJob>(shared_from_this(), *std::move(frame)));
  }
}

void Connection::Close() {
  if (std::exchange(closed_, true)) return;
  const Ending ending = outbox_->ending().value_or(Ending());
  dispatcher_.disconnects_[static_cast<size_t>(ending.reason)].Add();
  dispatcher_.CountLimitOf(ending.status);
  if (!ending.status.ok()) {
    Log(ending.reason == CloseReason::kSlowSubscriber ? LogLevel::kWarning : LogLevel::kDebug,
        "connection {} from {} ends: {}", id_, peer_, MessageOf(ending.status));
  }
  dispatcher_.executor().Submit(queue_,
                                std::make_unique<CloseJob>(shared_from_this(), ending.status.ok()));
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
}

void Connection::CheckDeadlines(Time now) {
  if (abandoned_) return;  // One that has only half-closed may still be receiving.
  const Duration timeout = dispatcher_.options().auth_timeout;
  if (admitted_ && now >= expires_) {
    Expel({CloseReason::kTokenExpired,
           absl::UnauthenticatedError("the token has expired; reconnect with a new one"), true});
  } else if (!admitted_ && now - opened_ >= timeout) {
    Expel({CloseReason::kRejected,
           Limit("auth-timeout")
               .Exceeded("the broker could not admit this client within {}",
                         FormatSeconds(ToSeconds(timeout))),
           true});
    outbox_->Finish(0);  // Nothing was accepted, so the Goodbye need not wait for a worker.
  }
}

void Connection::Post(Action& action, absl::AnyInvocable<void()> run) {
  dispatcher_.executor().Submit(
      queue_, MakeJob({&action, 1}, [self = shared_from_this(), run = std::move(run)]() mutable {
        run();
        self->dispatcher_.ShedBacklog();
      }));
}

}  // namespace hawser
