#ifndef HAWSER_SERVER_DISPATCHER_SESSION_H_
#define HAWSER_SERVER_DISPATCHER_SESSION_H_

#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "server/channel/instances.h"
#include "server/codec/frame.h"
#include "server/dispatcher/channel_caller.h"
#include "server/dispatcher/delegate.h"
#include "server/dispatcher/own_parts.h"
#include "server/dispatcher/publish_commands.h"
#include "server/dispatcher/rate_limit.h"
#include "server/dispatcher/renewal.h"
#include "server/dispatcher/replier.h"
#include "server/dispatcher/shared_parts.h"
#include "server/dispatcher/subscribe_commands.h"

namespace hawser {

// The side of a connection that runs on workers. It numbers the commands, hands each to the part
// that runs it, and has it answered. The connection owns it, and only the jobs on the connection's
// queue call it, so it has no lock.
class Session {
 public:
  // What must happen before the next command can run.
  enum class Obstacle {
    kNone,
    kLog,        // The message log must finish with earlier commands.
    kFeed,       // It must fetch a topic for this subscribe.
    kTurnstile,  // A tick of the instance that this command calls must end.
  };

  Session(const SharedParts& shared, const OwnParts& own);

  void BeginFrame(Time arrival) { rate_limit_.Advance(arrival, options_->max_command_rate); }

  // In these two, a null command stands for publishes. They are called under the executor's lock.

  // If there is none and the command calls a remote instance, this has entered that instance's
  // turnstile, until the command has run.
  Obstacle ObstacleTo(const Command* command, const Frame& frame);
  StepKind& KindOf(const Command* command) const;

  // Sets the connection aside, holding no worker, until the obstacle to the first of a frame's
  // remaining parts is gone.
  void WaitOut(Obstacle obstacle, std::span<const Frame::Part> parts);

  // `frame` holds the publications, and `index` is the first one's place among its commands.
  void Publish(std::span<const Publication> publications, std::shared_ptr<const Frame> frame,
               uint32_t index, Attempt attempt);
  // Returns false if the command has parked. The connection is then set aside until Resume can go
  // on with it, and that must be its next step.
  bool Run(const Command& command, Attempt attempt);
  bool Resume();
  StepKind& KindOfResume() const;
  // Runs a step of the delegate's.
  void RunByDelegate(std::span<const Frame::Part> parts, const Attempt& attempt);
  // Passes over commands, without an answer.
  void Skip(uint32_t commands) { sequence_ += commands; }

  // Undoes what was done in advance for commands that will never run.
  void Unprepare();
  // How many commands have been run or skipped.
  uint64_t sequence() const { return sequence_; }
  Instances& instances() { return instances_; }
  // Null unless the client is an application's. It is set before any job runs.
  std::unique_ptr<Delegate>& delegate() { return delegate_; }

  // Any thread may call this one.
  void ReviewGrants() { subscribes_.ReviewGrants(); }

 private:
  // A command that has started.
  struct Running {
    Attempt attempt;
    events::Reply reply;
    bool is_action;
  };

  // Answers the command and returns true, unless it has parked.
  bool Conclude(Running running);

  // One for each kind of command. Only an action fills in the reply.
  absl::Status Execute(const commands::Unknown& unknown, const Attempt& attempt,
                       events::Reply& reply);
  absl::Status Execute(const commands::Subscribe& subscribe, const Attempt& attempt,
                       events::Reply& reply);
  absl::Status Execute(const commands::Unsubscribe& unsubscribe, const Attempt& attempt,
                       events::Reply& reply);
  absl::Status Execute(const commands::Join& join, const Attempt& attempt, events::Reply& reply);
  absl::Status Execute(const commands::Perform& perform, const Attempt& attempt,
                       events::Reply& reply);
  absl::Status Execute(const commands::Leave& leave, const Attempt& attempt, events::Reply& reply);
  absl::Status Execute(const commands::Authenticate& authenticate, const Attempt& attempt,
                       events::Reply& reply);
  absl::Status Execute(const commands::Cable& cable, const Attempt& attempt, events::Reply& reply);

  const LiveOptions& options_;
  const BuiltIns& built_ins_;
  const Admission& admission_;
  Agenda& agenda_;
  uint64_t sequence_ = 0;
  std::unique_ptr<Running> parked_;
  RateLimit rate_limit_;
  const Replier replier_;
  Subscriptions subscriptions_;
  PublishCommands publishes_;
  SubscribeCommands subscribes_;
  ChannelCaller caller_;
  Instances instances_;
  Renewal renewal_;
  std::unique_ptr<Delegate> delegate_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_SESSION_H_
