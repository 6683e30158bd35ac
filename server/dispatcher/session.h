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
  explicit Session(Connection& connection);

  void Begin(std::string identity, Grants grants);

  void BeginFrame(Time arrival) { rate_limit_.Advance(arrival); }
  // Whether the backplane has to answer before this command may run; null stands for publishes.
  bool MustWaitBefore(const v1::Command* command) const;
  // Asks what needs asking, and sets the connection aside until the answer.
  void WaitBefore(const v1::Command* command);

  // `frame` holds the publications.
  void Publish(std::span<const Publication> publications, std::shared_ptr<const Frame> frame);
  // Any command but a publish, and the account that it would run under.
  void Run(const v1::Command& command);
  Action& ActionOf(const v1::Command& command) const;

  // Passes over commands, without an answer.
  void Skip(uint32_t commands) { sequence_ += commands; }

  // Ends one channel instance. Returns false if there is none left.
  bool LeaveOne();
  // The account that LeaveOne would run under, or null.
  Action* NextToLeave() const;

  // Returns how many commands have run.
  uint64_t End();

  const std::string& identity() const { return identity_; }

 private:
  absl::Status CheckRate();
  absl::Status CheckParams(const v1::Join& join) const;
  // On success this has sent the reply, ahead of the topic's messages.
  absl::Status Subscribe(const v1::Subscribe& subscribe, events::Reply reply);
  absl::Status Join(const v1::Join& join);
  absl::StatusOr<std::string> Perform(const v1::Perform& perform);
  absl::Status Leave(const std::string& handle);
  Instance* Find(std::string_view handle) const;
  void Answer(const events::Reply& reply) const;

  Connection& connection_;
  std::string identity_;
  Grants grants_;
  RateLimit rate_limit_;
  uint64_t sequence_ = 0;
  Subscriber::Holdings subscriptions_;
  std::optional<Lease> listening_;  // Made ready for the subscribe that is next.
  std::map<std::string, std::shared_ptr<Instance>, std::less<>> instances_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_SESSION_H_
