#include "server/dispatcher/frame_job.h"

#include <utility>

namespace hawser {

FrameJob::FrameJob(std::shared_ptr<Session> session, const Life& life, const BuiltIns& built_ins,
                   Frame frame, Time arrival)
    : Job(frame.commands, frame.footprint()),
      session_(std::move(session)),
      life_(life),
      built_ins_(built_ins),
      frame_(std::make_shared<Frame>(std::move(frame))),
      arrival_(arrival) {}

Job::Step FrameJob::Next() {
  if (parked_) return {&session_->KindOfResume(), 0};
  skip_ = life_.phase() == Phase::kExpelled;
  if (skip_) return {&built_ins_.close, commands_left_};
  const Frame::Part& part = frame_->parts[next_part_];
  obstacle_ = session_->ObstacleTo(part.command.get(), *frame_);
  if (obstacle_ != Session::Obstacle::kNone) return {&built_ins_.wait, 0};
  const auto& delegate = session_->delegate();
  step_ = delegate != nullptr ? delegate->StepOf(std::span(frame_->parts).subspan(next_part_))
                              : Step{&session_->KindOf(part.command.get()), part.commands};
  return step_;
}

// Other connections' publishes may have filled the message log since this one found room there.
Job::Step FrameJob::Reconsider(Step planned) {
  return planned.kind == &built_ins_.publish ? Next() : planned;
}

bool FrameJob::Run(Time now) {
  if (parked_) {
    parked_ = !session_->Resume();
    return done();
  }
  if (skip_) {
    // A Goodbye's last_sequence is always the end of a frame.
    if (next_part_ > 0) session_->Skip(commands_left_);
    return true;
  }
  if (next_part_ == 0) session_->BeginFrame(arrival_);
  const Frame::Part& part = frame_->parts[next_part_];
  if (obstacle_ != Session::Obstacle::kNone) {
    session_->WaitOut(obstacle_, std::span(frame_->parts).subspan(next_part_));
    return false;
  }

  const uint32_t index = frame_->commands - commands_left_;
  commands_left_ -= step_.commands;
  Attempt attempt{step_.kind, arrival_, now, std::string(part.traceparent)};
  if (session_->delegate() != nullptr) {
    session_->RunByDelegate({&part, step_.commands}, attempt);
    next_part_ += step_.commands;
    return done();
  }
  if (part.command != nullptr) {
    parked_ = !session_->Run(*part.command, std::move(attempt));
  } else {
    session_->Publish(publications_left_.first(part.commands), frame_, index, std::move(attempt));
    publications_left_ = publications_left_.subspan(part.commands);
  }
  ++next_part_;
  return done();
}

}  // namespace hawser
