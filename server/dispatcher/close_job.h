#ifndef HAWSER_SERVER_DISPATCHER_CLOSE_JOB_H_
#define HAWSER_SERVER_DISPATCHER_CLOSE_JOB_H_

#include <memory>

#include "server/dispatcher/own_parts.h"
#include "server/dispatcher/session.h"
#include "server/executor/job.h"
#include "server/executor/timers.h"

namespace hawser {

// A connection's last job: a step to wait for replies and replays, one to leave each channel
// instance, and one to say goodbye.
class CloseJob final : public Job {
 public:
  // Replays are finished only for a client that closed its side in good order.
  CloseJob(Session& session, const OwnParts& own, StepKind& close, Timers& timers,
           bool finish_replays);

  Step Next() override;
  bool Run(Time now) override;

 private:
  class Goodbye;

  void WaitForRepliesAndReplays();

  const std::shared_ptr<Session> session_;
  const std::shared_ptr<Outbox> outbox_;
  Agenda& agenda_;
  Subscriber& subscriber_;
  StepKind& close_;
  Timers& timers_;
  const bool finish_replays_;
  std::shared_ptr<Goodbye> goodbye_;  // Null until the first step has run.
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_CLOSE_JOB_H_
