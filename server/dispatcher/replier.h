#ifndef HAWSER_SERVER_DISPATCHER_REPLIER_H_
#define HAWSER_SERVER_DISPATCHER_REPLIER_H_

#include <span>

#include "server/dispatcher/admission.h"
#include "server/log/message_log.h"
#include "server/outbox/outbox.h"
#include "server/outcomes/outcomes.h"

namespace hawser {

// Answers one connection's commands: it records each outcome, and sends the replies that the client
// wants. The session owns it. Any thread may call it.
class Replier {
 public:
  Replier(Outcomes& outcomes, const Admission& admission, Outbox& outbox)
      : outcomes_(outcomes), admission_(admission), outbox_(outbox) {}

  void Answer(const Attempt& attempt, events::Reply reply) const;
  // `sequence` is that of the command before the first publication.
  void AnswerAll(const Attempt& attempt, std::span<const MessageLog::Group> groups,
                 uint64_t sequence, Wakeups& wakeups) const;
  // For commands whose reply is sent another way.
  void Record(const Attempt& attempt, const absl::Status& status, uint32_t commands = 1) const {
    outcomes_.Record(attempt, admission_.sender(), status, commands);
  }

 private:
  Outcomes& outcomes_;
  const Admission& admission_;
  Outbox& outbox_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_REPLIER_H_
