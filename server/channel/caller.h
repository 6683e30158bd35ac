#ifndef HAWSER_SERVER_CHANNEL_CALLER_H_
#define HAWSER_SERVER_CHANNEL_CALLER_H_

#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/any_invocable.h"
#include "base/lease.h"
#include "base/string_map.h"
#include "server/budget/budget.h"
#include "server/codec/event.h"
#include "server/executor/job.h"
#include "server/log/log_wait.h"

namespace hawser {

// The connection that a channel instance belongs to, as far as the instance needs it. The
// dispatcher implements it. Any thread may call it.
class Caller {
 public:
  // A topic that an instance subscribes its client to.
  struct Stream {
    std::string_view handle;
    std::string_view topic;
    Start start;
    Presence presence;
  };

  virtual ~Caller() = default;

  virtual uint64_t id() const = 0;
  virtual const std::string& identity() const = 0;
  // Keeps the whole connection alive. REQUIRES: something else still does.
  virtual std::shared_ptr<Caller> Share() = 0;
  // Something to charge with memory that this client makes the broker keep.
  virtual Charge NewCharge() = 0;

  virtual void Send(Event event) = 0;
  // Checks the limits, and has the message log feed the topic. The ticket is handed in when that is
  // ready, or has failed. `streams` holds the instance's topics.
  virtual absl::StatusOr<Lease> PrepareStream(const StringSet& streams, const Stream& stream,
                                              LogWait::Ticket ticket) = 0;
  // Once that ticket is in: subscribes, adds the topic to `streams`, and tells the client.
  virtual absl::Status StartStream(StringSet& streams, const Stream& stream, Lease prepared) = 0;
  // Returns false if `streams` does not have the topic.
  virtual bool StopStream(StringSet& streams, std::string_view topic) = 0;

  // For a call to the message log that the running command's reply must wait for.
  virtual LogWait::Ticket NewTicket(size_t bytes) = 0;
  // Runs `run` in order with the connection's commands.
  virtual void Post(StepKind& kind, absl::AnyInvocable<void()> run) = 0;
  // Runs `run` beside them, in order with the rest that was posted aside for the same channel.
  virtual void PostAside(Job::Step step, absl::AnyInvocable<void()> run) = 0;

  // Ends the connection, and skips the commands that have not started.
  virtual void Expel(Ending ending) = 0;
  // False once nobody listens, or the broker is shutting down.
  virtual bool wants_ticks() const = 0;
  // Sleeps that long at most. Returns true, at once, when nobody listens any more.
  virtual bool AwaitAbandonment(Duration patience) const = 0;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_CHANNEL_CALLER_H_
