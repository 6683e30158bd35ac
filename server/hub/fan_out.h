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
  FanOut(Patterns& patterns, Frontier& frontier, Backlog& backlog)
      : patterns_(patterns), frontier_(frontier), backlog_(backlog) {}

  // It passes over those who bypass the topic. REQUIRES: the run follows on from the topic's head.
  void Append(Topic& topic, Run&& run, Wakeups& wakeups);
  // The same for a lone broker's run, which gets its stamp here.
  void StampAndAppend(Topic& topic, Run&& run, Wakeups& wakeups);

  // Sends a run or a Gap to those who bypass the topic. REQUIRES: it has a bypass.
  void SendPast(Topic& topic, Event event, Wakeups& wakeups);

  // Tells one subscriber that it has missed messages, and goes on after `offset`.
  void SendGap(const Topic& topic, uint64_t offset, Outbox& outbox, Wakeups& wakeups);
  // The same for a pattern, which has no position. It needs no lock.
  void SendGap(std::string_view pattern, Outbox& outbox, Wakeups& wakeups);

  // For a Gap that is sent another way.
  void CountGap() { gaps_.Add(); }
  uint64_t gaps() const { return gaps_.Get(); }

 private:
  // REQUIRES: the topic's matches are up to date.
  void Deliver(Topic& topic, Run&& run, Wakeups& wakeups);

  Patterns& patterns_;
  Frontier& frontier_;
  Backlog& backlog_;
  Counter gaps_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_HUB_FAN_OUT_H_
