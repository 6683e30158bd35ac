#ifndef HAWSER_SERVER_DISPATCHER_SESSION_H_
#define HAWSER_SERVER_DISPATCHER_SESSION_H_

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "server/auth/grants.h"
#include "server/dispatcher/rate_limit.h"
#include "server/executor/job.h"
#include "server/hub/run.h"
#include "server/hub/subscriber.h"
#include "server/outbox/events.h"
#include "server/outcomes/outcomes.h"

namespace hawser {

namespace v1 {
class Command;
class Join;
class Perform;
class Subscribe;
}  // namespace v1

class Connection;
class Instance;
struct Frame;

// What a connection's commands do. Only the jobs on its serial queue call it, so it has no lock.
class Session {
 public:
  explicit Session(Connection& connection) : connection_(connection) {}

  void Begin(std::string identity, Grants grants);

  void BeginFrame(Time arrival);
  // Whether the backplane has to answer, or a tick to end, before this command may run; null stands
  // for publishes. If not, no tick of the instance that it names starts until it has run.
  bool MustWaitBefore(const v1::Command* command);
  // Asks what needs asking, and sets the connection aside until the answer.
  void WaitBefore(const v1::Command* command);

  // `frame` holds the publications.
  void Publish(std::span<const Publication> publications, std::shared_ptr<const Frame> frame,
               Attempt attempt);
  // Any command but a publish, and the account that it would run under.
  void Run(const v1::Command& command, Attempt attempt);
  Action& ActionOf(const v1::Command& command) const;

  // Passes over commands, without an answer.
  void Skip(uint32_t commands) { sequence_ += commands; }

  // Lets the instance's ticks go on, after a command that was to run next has run or never will.
  void EndTurn();

  // Ends one channel instance. A remote one ends later, and keeps the lease until then. Returns
  // false if there is none left.
  bool LeaveOne(Lease until_left);
  // The account that LeaveOne would run under, or null if it would call no handler.
  Action* NextToLeave() const;

  // Returns how many commands have run.
  uint64_t End();

  // Any thread may call these, once Begin has returned.
  const std::string& identity() const { return identity_; }
  bool HasLostAGrant() const;

 private:
  // Fails, and clears it, if the attempt has a traceparent that is malformed.
  static absl::Status CheckTrace(Attempt& attempt);
  absl::Status CheckRate();
  // Returns an action's data.
  absl::StatusOr<std::string> Execute(const v1::Command& command, const Attempt& attempt,
                                      const events::Reply& reply);
  absl::Status CheckParams(const v1::Join& join) const;
  // All that can refuse a subscribe before anything is fetched for it.
  absl::StatusOr<Lease> Allow(const v1::Subscribe& subscribe);
  // The same, and then has the backplane fetch what it needs.
  void Prepare(const v1::Subscribe& subscribe);
  // On success this has sent the reply, ahead of the topic's messages.
  absl::Status Subscribe(const v1::Subscribe& subscribe, events::Reply reply);
  absl::Status Join(const v1::Join& join, const Attempt& attempt);
  absl::StatusOr<std::string> Perform(const v1::Perform& perform, const Attempt& attempt);
  absl::Status Leave(const std::string& handle, const Attempt& attempt);
  Instance* Find(std::string_view handle) const;
  // The remote instance that the command calls, or null.
  Instance* RemoteCallee(const v1::Command& command) const;

  Connection& connection_;
  std::string identity_;
  Grants grants_;
  RateLimit rate_limit_;
  uint64_t sequence_ = 0;
  Subscriber::Holdings subscriptions_;
  std::optional<absl::StatusOr<Lease>> prepared_;  // For the subscribe that is next.
  std::shared_ptr<Instance> turn_;                 // The next command is inside its turnstile.
  std::map<std::string, std::shared_ptr<Instance>, std::less<>> instances_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_SESSION_H_
