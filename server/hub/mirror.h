#ifndef HAWSER_SERVER_HUB_MIRROR_H_
#define HAWSER_SERVER_HUB_MIRROR_H_

#include <span>
#include <string_view>

#include "server/hub/fan_out.h"
#include "server/hub/patterns.h"
#include "server/hub/topic_table.h"

namespace hawser {

// Keeps the hub's topics as copies of topics that are numbered elsewhere, such as in Redis. The hub
// owns it. One thread at a time may call it.
class Mirror {
 public:
  // What the hub has of a topic: the messages after `forgotten`, up to and including `head`.
  struct Extent {
    uint64_t epoch;
    uint64_t forgotten;
    uint64_t head;
  };

  Mirror(TopicTable& topics, Patterns& patterns, FanOut& fan_out, Time (*now)())
      : topics_(topics), patterns_(patterns), fan_out_(fan_out), now_(now) {}

  // Makes the hub keep the topic, even with no reader and no message, until it is unpinned.
  void Pin(std::string_view name);
  void Unpin(std::string_view name);

  // Delivers messages, the first of which has that position, unless the hub has no such topic and
  // no pattern wants it. If they do not follow on from the head, the topic is restarted first.
  // `hole_is_gap` says whether pattern subscribers were owed what is missing.
  void Append(std::span<const Publication> publications, std::string_view sender, Position first,
              bool hole_is_gap, Wakeups& wakeups);

  // These three require the topic to be pinned.
  Extent ExtentOf(std::string_view name);
  // Drops the history and goes on from `head`. The topic's readers get a Gap, and so do pattern
  // subscribers if it `is_gap`.
  void Restart(std::string_view name, Position head, bool is_gap, Wakeups& wakeups);
  // Adds messages to the old end of history, if they join up with it.
  void Prepend(std::span<const Publication> publications, std::string_view sender, Position first,
               Time published);

  bool AnyPatternMatches(std::string_view name) { return patterns_.AnyMatches(name); }
  // Tells the subscribers of exactly this pattern that they may have missed messages.
  void ReportGap(std::string_view pattern);

 private:
  // REQUIRES: the topic's shard is locked.
  void Restart(Topic& topic, Position head, bool is_gap, Wakeups& wakeups);

  TopicTable& topics_;
  Patterns& patterns_;
  FanOut& fan_out_;
  Time (*const now_)();
};

}  // namespace hawser

#endif  // HAWSER_SERVER_HUB_MIRROR_H_
