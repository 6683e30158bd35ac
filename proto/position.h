#ifndef HAWSER_PROTO_POSITION_H_
#define HAWSER_PROTO_POSITION_H_

#include <chrono>
#include <cstdint>
#include <string>
#include <variant>

namespace hawser {

// A place in a topic. Offsets count from 1, and compare only within one epoch.
struct Position {
  uint64_t epoch = 0;
  uint64_t offset = 0;

  bool operator==(const Position&) const = default;
};

// Where a subscription starts. A Position, for a literal topic, means after that message.
struct FromNow {};
// With each topic's newest messages.
struct Last {
  uint32_t count = 0;
};
// With what was published at that time or later, by the clock of the broker or of its Redis.
struct Since {
  std::chrono::sys_time<std::chrono::milliseconds> time;

  static Since UnixMilliseconds(int64_t count) {
    return {decltype(time)(std::chrono::milliseconds(count))};
  }
  int64_t unix_milliseconds() const { return time.time_since_epoch().count(); }
};
// For a pattern: where an earlier subscription to it had come to. The bytes are the broker's.
struct Cursor {
  std::string value;
};
using Start = std::variant<FromNow, Position, Last, Since, Cursor>;

// A subscription's part in its topic's presence, numbered as on the wire. A member also watches.
enum class Presence { kNone, kJoin, kWatch };

}  // namespace hawser

#endif  // HAWSER_PROTO_POSITION_H_
