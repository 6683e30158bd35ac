#ifndef HAWSER_PROTO_POSITION_H_
#define HAWSER_PROTO_POSITION_H_

#include <cstdint>
#include <variant>

namespace hawser {

// A place in a topic. Offsets count from 1, and compare only within one epoch.
struct Position {
  uint64_t epoch = 0;
  uint64_t offset = 0;

  bool operator==(const Position&) const = default;
};

// Where a subscription starts: now, after a position, or with the newest `count` messages.
struct FromNow {};
struct Last {
  uint32_t count = 0;
};
using Start = std::variant<FromNow, Position, Last>;

// A subscription's part in its topic's presence, numbered as on the wire. A member also watches.
enum class Presence { kNone, kJoin, kWatch };

}  // namespace hawser

#endif  // HAWSER_PROTO_POSITION_H_
