#ifndef HAWSER_SERVER_DISPATCHER_RENEWAL_H_
#define HAWSER_SERVER_DISPATCHER_RENEWAL_H_

#include <memory>
#include <string>
#include <vector>

#include "server/channel/instances.h"
#include "server/dispatcher/own_parts.h"
#include "server/dispatcher/shared_parts.h"
#include "server/dispatcher/subscribe_commands.h"

namespace hawser {

// Runs one connection's authenticate commands. One may take several steps: it waits for a key that
// must be fetched, and each channel instance that it ends is left in a step of that channel's. The
// session owns it, and only the jobs on the connection's queue call it.
class Renewal {
 public:
  Renewal(const SharedParts& shared, const OwnParts& own, SubscribeCommands& subscribes,
          Instances& instances);

  // The command is over once either has returned with nothing unfinished, and that is its outcome.
  absl::Status Start(const commands::Authenticate& command);
  absl::Status Continue();

  bool unfinished() const { return applicant_ != nullptr || !ungranted_.empty(); }
  // The kind of step that Continue must run as, or null if it calls no handler on this queue.
  StepKind* next_kind() const;

 private:
  absl::Status Apply();
  events::Authenticated Describe() const;
  // Ends the last of `ungranted_`, or tells the client that it has ended.
  void LeaveNext();

  const LiveOptions& options_;
  const Gatekeeper& gatekeeper_;
  Admission& admission_;
  Agenda& agenda_;
  Outbox& outbox_;
  SubscribeCommands& subscribes_;
  Instances& instances_;
  std::unique_ptr<Applicant> applicant_;  // While it waits for a key.
  std::vector<events::Revoked> ungranted_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_RENEWAL_H_
