#ifndef HAWSER_SERVER_DISPATCHER_UNARY_PUBLISHER_H_
#define HAWSER_SERVER_DISPATCHER_UNARY_PUBLISHER_H_

#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/channel/handshake.h"
#include "server/codec/frame.h"
#include "server/codec/publish_outcome.h"
#include "server/dispatcher/shared_parts.h"

namespace hawser {

// Runs the publishes that come without a stream. Each call is a job on a queue of its own: the
// admission, and then all of its publications or none. The dispatcher owns it. Any thread may call
// it.
class UnaryPublisher {
 public:
  // Returns a frame with nothing but publications.
  using Parse = absl::FunctionRef<absl::StatusOr<Frame>()>;
  // Gets a position for each publication.
  using Respond = absl::AnyInvocable<void(absl::StatusOr<PublishOutcome>)>;

  explicit UnaryPublisher(const SharedParts& parts);

  // Calls `parse` only if there is room for a call, and `respond` once, from any thread.
  void Publish(Handshake handshake, Parse parse, Respond respond);

 private:
  class CallJob;

  // Calls cannot be paused as streams are, so they are refused. They have one share of the queue
  // between them.
  absl::Status CheckRoom() const;

  const LiveOptions& options_;
  Executor& executor_;
  MessageLog& log_;
  Outcomes& outcomes_;
  const Gatekeeper& gatekeeper_;
  const BuiltIns& built_ins_;
  const Registry& registry_;
  // Of the calls that are in the queue.
  Cell<size_t> commands_;
  Cell<size_t> bytes_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_UNARY_PUBLISHER_H_
