#ifndef HAWSER_SERVER_DISPATCHER_PUBLISH_COMMANDS_H_
#define HAWSER_SERVER_DISPATCHER_PUBLISH_COMMANDS_H_

#include <memory>
#include <span>

#include "server/codec/frame.h"
#include "server/dispatcher/admission.h"
#include "server/dispatcher/agenda.h"
#include "server/dispatcher/rate_limit.h"
#include "server/dispatcher/replier.h"
#include "server/dispatcher/shared_parts.h"

namespace hawser {

// Runs one connection's publishes. They go to the message log in order, and do not wait for each
// other's outcome. The session owns it, and only the jobs on the connection's queue call it.
class PublishCommands {
 public:
  PublishCommands(const SharedParts& parts, const Admission& admission, Agenda& agenda,
                  RateLimit& rate_limit, const Replier& replier);

  // True if earlier publishes should finish before more of that frame's are started.
  bool MustWait(const Frame& frame) const;
  // Sees to it that a ticket is out, which comes in when it is worth asking again.
  void AwaitRoom();

  // `frame` holds the publications, and `index` is the first one's place among its commands.
  // `sequence` is that of the command before them.
  void Run(std::span<const Publication> publications, std::shared_ptr<const Frame> frame,
           uint32_t index, uint64_t sequence, Attempt attempt);

 private:
  // Takes publications off `rest`: one that is refused, or as many on one topic as are allowed, up
  // to `most`.
  MessageLog::Group NextGroup(std::span<const Publication>& rest, size_t most, Attempt& attempt);

  const LiveOptions& options_;
  const Gatekeeper& gatekeeper_;
  MessageLog& log_;
  const Admission& admission_;
  Agenda& agenda_;
  RateLimit& rate_limit_;
  const Replier& replier_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_PUBLISH_COMMANDS_H_
