#ifndef HAWSER_SERVER_HUB_TOPIC_H_
#define HAWSER_SERVER_HUB_TOPIC_H_

#include <cstdint>
#include <limits>
#include <list>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "base/clock.h"
#include "metrics/traffic_meter.h"
#include "server/hub/history.h"

namespace hawser {

class Outbox;

// One topic's state. Its shard owns it and guards it.
struct alignas(64) Topic {
  using Matches = absl::InlinedVector<Outbox*, 2>;

  static constexpr uint64_t kLive = std::numeric_limits<uint64_t>::max();

  // This struct, its entries in the shard's containers, and their allocations' headers.
  static constexpr size_t kOverhead = 424;

  // What it takes of history's budget. While it is in use, its subscribers are charged for the
  // struct, so that they cannot crowd out other topics' messages.
  size_t footprint() const {
    const bool spilled = matches.capacity() > Matches().capacity();
    return (in_use() ? 0 : kOverhead + name.size()) + history.footprint() +
           (spilled ? matches.capacity() * sizeof(Outbox*) : 0);
  }

  bool in_use() const { return pinned || !readers.empty(); }

  void ForgetMatches() {
    Matches().swap(matches);
    matches_version = std::numeric_limits<uint64_t>::max();
  }

  const std::string name;
  uint64_t epoch;
  History history;

  // Those subscribed by name, each with the last offset it was sent, or kLive once it has caught
  // up.
  absl::flat_hash_map<Outbox*, uint64_t> readers;
  // Those subscribed by pattern, each once, as of that version of the patterns. If it is not the
  // current version, the pointers may dangle.
  Matches matches;
  uint64_t matches_version = 0;
  Time last_used;
  TrafficMeter meter;
  bool pinned = false;  // The Mirror is keeping it in step, so it must not be freed.

  // For the shard's accounts.
  size_t charged = 0;
  int size_class = 0;
  std::list<Topic*>::iterator place;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_HUB_TOPIC_H_
