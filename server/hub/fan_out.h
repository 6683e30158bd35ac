#ifndef HAWSER_SERVER_HUB_FAN_OUT_H_
#define HAWSER_SERVER_HUB_FAN_OUT_H_

#include <span>
#include <string_view>

#include "server/hub/patterns.h"
#include "server/hub/topic.h"
#include "server/outbox/outbox.h"

namespace hawser {

// Puts a topic's new messages in its history and in its subscribers' outboxes. The hub owns it. Any
// thread may call it, while it holds the lock of the topic's shard.
class FanOut {
 public:
  FanOut(Patterns& patterns, Backlog& backlog) : patterns_(patterns), backlog_(backlog) {}

  // The publications get the offsets that follow the topic's head. Returns their encoded size.
  size_t Append(Topic& topic, uint64_t epoch, std::span<const Publication> publications,
                std::string_view sender, Time now, Wakeups& wakeups);

  // Tells one subscriber that it has missed messages, and goes on after `offset`.
  void SendGap(const Topic& topic, uint64_t offset, Outbox& outbox, Wakeups& wakeups);
  // The same for a pattern, which has no position. It needs no lock.
  void SendGap(std::string_view pattern, Outbox& outbox, Wakeups& wakeups);

  uint64_t gaps() const { return gaps_.Get(); }

 private:
  void Deliver(Topic& topic, const Run& run, Wakeups& wakeups);

  Patterns& patterns_;
  Backlog& backlog_;
  Counter gaps_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_HUB_FAN_OUT_H_
