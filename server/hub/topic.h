#ifndef HAWSER_SERVER_HUB_TOPIC_H_
#define HAWSER_SERVER_HUB_TOPIC_H_

#include <algorithm>
#include <cstdint>
#include <limits>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/container/inlined_vector.h"
#include "base/clock.h"
#include "metrics/traffic_meter.h"
#include "server/hub/history.h"
#include "server/hub/lineage.h"

namespace hawser {

class Outbox;

// One topic's state. Its shard owns it and guards it.
struct alignas(64) Topic {
  using Matches = absl::InlinedVector<Outbox*, 2>;

  // What a topic has besides, while the Mirror keeps it in step with the message log.
  struct Pin {
    std::vector<Position> forks;
    // The log has no message up to this offset. It may have any after it.
    uint64_t floor = 0;
    // The readers whose replay waits for messages that only the log has.
    absl::flat_hash_set<Outbox*> awaiting;
  };

  // Where a subscription starts, and whether it asked for more than can be had.
  struct Beginning {
    uint64_t after = 0;
    bool gap = false;
  };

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

  bool in_use() const { return pin != nullptr || !readers.empty(); }

  Lineage lineage() const { return pin == nullptr ? Lineage{epoch} : Lineage{epoch, pin->forks}; }
  // What to tell a client whose next message follows that offset.
  Position After(uint64_t offset) const { return {lineage().EpochOf(offset + 1), offset}; }

  // A replay can start after this offset, and no earlier.
  uint64_t floor() const {
    return pin == nullptr ? history.forgotten() : std::min(history.forgotten(), pin->floor);
  }

  Beginning Resolve(const Start& start) const {
    const uint64_t head = history.head();
    if (const auto* last = std::get_if<Last>(&start)) {
      return {head - std::min<uint64_t>(last->count, head - floor())};
    }
    const auto* since = std::get_if<Position>(&start);
    if (since == nullptr) return {head};
    const std::optional<uint64_t> shared = lineage().Shared(*since);
    const uint64_t after = std::clamp(shared.value_or(0), floor(), head);
    return {after, shared != since->offset || after != since->offset};
  }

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
  std::unique_ptr<Pin> pin;  // A topic that has one must not be freed.

  // For the shard's accounts.
  size_t charged = 0;
  int size_class = 0;
  std::list<Topic*>::iterator place;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_HUB_TOPIC_H_
