#ifndef HAWSER_SERVER_DISPATCHER_FRAME_JOB_H_
#define HAWSER_SERVER_DISPATCHER_FRAME_JOB_H_

#include <memory>
#include <span>

#include "server/codec/frame.h"
#include "server/dispatcher/built_ins.h"
#include "server/dispatcher/life.h"
#include "server/dispatcher/session.h"
#include "server/executor/job.h"

namespace hawser {

// A frame's commands as a job. Consecutive publishes are one step, and any other command is its
// own. Waiting before a command, and resuming one that has parked, are steps that count as no
// command.
class FrameJob final : public Job {
 public:
  // `session` must keep its connection alive, and so `life`.
  FrameJob(std::shared_ptr<Session> session, const Life& life, const BuiltIns& built_ins,
           Frame frame, Time arrival);

  Step Next() override;
  Step Reconsider(Step planned) override;
  bool Run(Time now) override;

 private:
  bool done() const { return !parked_ && next_part_ == frame_->parts.size(); }

  const std::shared_ptr<Session> session_;
  const Life& life_;
  const BuiltIns& built_ins_;
  const std::shared_ptr<const Frame> frame_;
  const Time arrival_;
  size_t next_part_ = 0;
  std::span<const Publication> publications_left_ = frame_->publications;
  uint32_t commands_left_ = commands();
  bool parked_ = false;  // The last command that started is not over.

  // What Next has decided.
  bool skip_ = false;
  Session::Obstacle obstacle_ = Session::Obstacle::kNone;
  Step step_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_FRAME_JOB_H_
