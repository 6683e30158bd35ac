#ifndef HAWSER_SERVER_DISPATCHER_CONNECTION_JOBS_H_
#define HAWSER_SERVER_DISPATCHER_CONNECTION_JOBS_H_

// The jobs that a connection puts on its serial queue. Only connection.cc includes this.

#include <memory>
#include <span>
#include <utility>

#include "server/dispatcher/connection.h"
#include "server/dispatcher/frame.h"

namespace hawser {

// A frame's commands. Consecutive publishes are one step, and any other command is its own. A step
// that counts as no command comes first wherever one must wait for the backplane, or for a tick.
class Connection::FrameJob final : public Job {
 public:
  FrameJob(std::shared_ptr<Connection> connection, Frame frame, Time arrival)
      : Job(frame.commands, frame.footprint()),
        connection_(std::move(connection)),
        frame_(std::make_shared<Frame>(std::move(frame))),
        arrival_(arrival),
        publications_(frame_->publications) {}

  Step Next() override {
    Catalog& catalog = connection_->dispatcher_.catalog();
    Session& session = connection_->session_;
    const Frame::Part& part = frame_->parts[next_];
    if (connection_->expelled_) {
      step_ = kSkip;
      return {&catalog.close, commands_left_};
    }
    step_ = session.MustWaitBefore(part.command.get()) ? kWait : kRun;
    if (step_ == kWait) return {&catalog.wait, 0};
    action_ = part.command ? &session.ActionOf(*part.command) : &catalog.publish;
    return {action_, part.commands};
  }

  bool Run(Time now) override {
    Session& session = connection_->session_;
    const Frame::Part& part = frame_->parts[next_];
    if (next_ == 0) session.BeginFrame(arrival_);
    if (step_ == kWait) session.WaitBefore(part.command.get());
    // A Goodbye's last_sequence is always the end of a frame.
    if (step_ == kSkip && next_ > 0) session.Skip(commands_left_);
    if (step_ != kRun) return step_ == kSkip;

    ++next_;
    commands_left_ -= part.commands;
    Attempt attempt{action_, arrival_, now, std::string(part.traceparent)};
    if (part.command != nullptr) {
      session.Run(*part.command, std::move(attempt));
    } else {
      session.Publish(publications_.first(part.commands), frame_, std::move(attempt));
      publications_ = publications_.subspan(part.commands);
    }
    connection_->dispatcher_.ShedBacklog();
    return next_ == frame_->parts.size();
  }

 private:
  const std::shared_ptr<Connection> connection_;
  const std::shared_ptr<const Frame> frame_;
  const Time arrival_;
  std::span<const Publication> publications_;  // Those still to run.
  size_t next_ = 0;
  Action* action_ = nullptr;  // Of the next part.
  uint32_t commands_left_ = commands();
  enum { kSkip, kWait, kRun } step_ = kRun;
};

// A connection's last job: a step to wait for replies and replays, one for each channel instance,
// and one to say goodbye.
class Connection::CloseJob final : public Job {
 public:
  CloseJob(std::shared_ptr<Connection> connection, bool finish_replays)
      : Job(0, 0), connection_(std::move(connection)), finish_replays_(finish_replays) {}

  Step Next() override {
    Action* leave = waited_ ? connection_->session_.NextToLeave() : nullptr;
    return {leave != nullptr ? leave : &connection_->dispatcher_.catalog().close, 0};
  }

  bool Run(Time /*now*/) override {
    Connection& connection = *connection_;
    if (!std::exchange(waited_, true)) {
      connection.session_.EndTurn();
      connection.AfterOutstanding([](const absl::Status& /*already_reported*/) {});
      if (!finish_replays_) return false;
      Executor& executor = connection.dispatcher_.executor();
      executor.Suspend(*connection.queue_);
      connection.subscriber_.AfterReplays(
          [&executor, queue = connection.queue_] { executor.Resume(queue); });
      return false;
    }
    if (goodbye_ == nullptr) {
      const uint64_t sequence = connection.session_.End();
      goodbye_ = std::make_shared<Goodbye>(connection.outbox_, sequence);
    }
    if (connection.session_.LeaveOne(goodbye_)) return false;
    connection.subscriber_.Close();
    // A backend should hear Leave before the client's next Join, but not at the price of the
    // Goodbye.
    if (goodbye_.use_count() > 1) {
      connection.dispatcher_.timers().At(Clock::now() + std::chrono::milliseconds(500),
                                         [weak = std::weak_ptr(goodbye_)] {
                                           if (const auto overdue = weak.lock()) overdue->Say();
                                         });
    }
    goodbye_.reset();
    return true;
  }

 private:
  // Finishes the outbox when the last that holds it lets go, if not before.
  struct Goodbye {
    Goodbye(std::shared_ptr<Outbox> outbox, uint64_t sequence)
        : outbox(std::move(outbox)), sequence(sequence) {}
    ~Goodbye() { Say(); }
    void Say() const { outbox->Finish(sequence); }

    const std::shared_ptr<Outbox> outbox;
    const uint64_t sequence;
  };

  const std::shared_ptr<Connection> connection_;
  const bool finish_replays_;
  std::shared_ptr<Goodbye> goodbye_;
  bool waited_ = false;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_CONNECTION_JOBS_H_
