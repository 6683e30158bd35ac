#ifndef HAWSER_SERVER_CHANNEL_INSTANCES_H_
#define HAWSER_SERVER_CHANNEL_INSTANCES_H_

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/lease.h"
#include "server/channel/instance.h"

namespace hawser {

// One connection's channel instances by handle, and the commands that concern them. Only the jobs
// on the connection's queue call it, so it has no lock.
class Instances {
 public:
  // `parts` and `caller` must outlive it.
  Instances(const Instance::Parts& parts, Caller& caller) : parts_(parts), caller_(caller) {}

  // Checks all but the grant and the command rate.
  absl::Status Join(const commands::Join& join, const Attempt& attempt);
  // Returns the action's data.
  absl::StatusOr<std::string> Perform(const commands::Perform& perform, const Attempt& attempt);
  absl::Status Leave(const commands::Leave& leave, const Attempt& attempt);

  // A join or a perform that has returned OK may only have parked. These are as for an Instance.
  bool parked() const { return parked_ != nullptr; }
  void AwaitFeed(absl::AnyInvocable<void()> ready) { parked_->AwaitFeed(std::move(ready)); }
  absl::StatusOr<std::string> Resume();

  // The kind of step that a command would run as, or null if it names no handler.
  StepKind* KindOf(const Command& command) const;

  // A command for a remote instance must be inside that instance's turnstile, where its ticks also
  // run. This enters it if it is free. Returns false if the command must wait.
  bool TryEnterFor(const Command& command);
  // Enters it, and calls back once inside. REQUIRES: TryEnterFor has just returned false.
  void EnterFor(const Command& command, absl::AnyInvocable<void()> entered);
  // Leaves the turnstile, if inside one, when the command has run or never will.
  void ExitTurnstile();

  void ForEach(absl::FunctionRef<void(Instance&)> visit);

  // These end instances without a command.

  // The kind of step that Evict must run as, or null if it would call no handler on this queue.
  StepKind* KindOfEviction(std::string_view handle) const;
  // A remote instance ends later, and keeps the lease until then. Returns false if there is none
  // under that handle.
  bool Evict(std::string_view handle, Lease until_left);
  // Empty, as no handle is, if there is no instance.
  std::string_view first_handle() const {
    return by_handle_.empty() ? std::string_view() : by_handle_.begin()->first;
  }

 private:
  absl::Status CheckParams(const commands::Join& join) const;
  // After a join has succeeded or parked.
  void Keep(std::shared_ptr<Instance> instance);
  Instance* Find(std::string_view handle) const;
  // The instance that a perform or a leave is for, or null.
  Instance* CalleeOf(const Command& command) const;

  const Instance::Parts& parts_;
  Caller& caller_;
  std::shared_ptr<Instance> entered_;  // The one whose turnstile the next command is inside.
  std::shared_ptr<Instance> parked_;
  std::map<std::string, std::shared_ptr<Instance>, std::less<>> by_handle_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_CHANNEL_INSTANCES_H_
