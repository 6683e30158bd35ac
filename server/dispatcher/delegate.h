#ifndef HAWSER_SERVER_DISPATCHER_DELEGATE_H_
#define HAWSER_SERVER_DISPATCHER_DELEGATE_H_

#include <memory>
#include <span>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/codec/frame.h"
#include "server/dispatcher/own_parts.h"
#include "server/dispatcher/shared_parts.h"
#include "server/executor/job.h"

namespace hawser {

// An application that admits one client and runs its commands, in place of the gatekeeper and the
// broker's own channels: Rails. The session owns it, and only the jobs on the connection's queue
// call it. Its calls may block.
class Delegate {
 public:
  // An error turns the client away.
  using Make = absl::FunctionRef<absl::StatusOr<std::unique_ptr<Delegate>>(const SharedParts&,
                                                                           const OwnParts&)>;

  virtual ~Delegate() = default;

  virtual Job::Step StepOfAdmission() const = 0;
  // Returns the client's identity.
  virtual absl::StatusOr<std::string> Admit() = 0;

  // The step that runs the first of those commands, or the first few. It is called under the
  // executor's lock.
  virtual Job::Step StepOf(std::span<const Frame::Part> parts) const = 0;
  // Runs that step, and records the outcomes.
  virtual void Run(std::span<const Frame::Part> parts, const Attempt& attempt) = 0;

  // After the last command. What it still has to do, it posts.
  virtual void Close() = 0;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_DELEGATE_H_
