#ifndef HAWSER_SERVER_HUB_TOPIC_H_
#define HAWSER_SERVER_HUB_TOPIC_H_

#include <algorithm>
#include <cstdint>
#include <limits>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/container/inlined_vector.h"
#include "base/clock.h"
#include "metrics/traffic_meter.h"
#include "server/hub/frontier.h"
#include "server/hub/history.h"
#include "server/hub/lineage.h"

namespace hawser {

class Outbox;

// One topic's state. Its shard owns it and guards it.
struct alignas(64) Topic {
  using Matches = absl::InlinedVector<Outbox*, 2>;

  // Where a subscription starts, and whether it asked for more than can be had.
  struct Beginning {
    uint64_t after = 0;
    bool gap = false;
  };

  // While the hub's copy of a topic is in doubt, its readers get their messages late, and out of
  // the log's order. A pattern's cursor rests on that order, so patterns bypass the copy meanwhile.
  struct Bypass {
    Position last;  // What they have come to.
    // Readers that joined meanwhile, and had the topic through a pattern already.
    absl::flat_hash_set<Outbox*> readers;
  };

  // What a topic has besides, while the Mirror keeps it in step with the message log.
  struct Pin {
    std::unique_ptr<Bypass> bypass;
    std::vector<Position> forks;
    // The log has no message up to this offset. It may have any after it.
    uint64_t floor = 0;
    // The readers whose replay waits for messages that only the log has.
    absl::flat_hash_set<Outbox*> awaiting;
    // What the log has said of the times, in Unix milliseconds, that subscriptions start from.
    std::multimap<int64_t, Beginning> moments;
  };

  // A lone broker's copy of the newest message, which outlives history. The shard owns it.
  struct Retained {
    Topic* topic;
    Run message;
    uint64_t stamp_before;  // That of the topic's previous message.
    Time until;
  };

  static constexpr uint64_t kLive = std::numeric_limits<uint64_t>::max();

  // This struct, its entries in the shard's containers, and their allocations' headers.
  static constexpr size_t kOverhead = 472;

  // What it takes of history's budget. While it is in use, its subscribers are charged for the
  // struct, so that they cannot crowd out other topics' messages. So is the budget for retained
  // ones.
  size_t footprint() const {
    const bool spilled = matches.capacity() > Matches().capacity();
    return (in_use() ? 0 : kOverhead + name.size()) + history.footprint() +
           (spilled ? matches.capacity() * sizeof(Outbox*) : 0);
  }

  bool in_use() const { return pin != nullptr || !readers.empty() || retained; }

  Bypass* bypass() const { return pin == nullptr ? nullptr : pin->bypass.get(); }
  bool Bypasses(Outbox* reader) const { return bypass() && bypass()->readers.contains(reader); }

  Lineage lineage() const { return pin == nullptr ? Lineage{epoch} : Lineage{epoch, pin->forks}; }
  // What to tell a client whose next message follows that offset.
  Position After(uint64_t offset) const { return {lineage().EpochOf(offset + 1), offset}; }

  // A replay can start after this offset, and no earlier.
  uint64_t floor() const {
    if (pin != nullptr) return std::min(history.forgotten(), pin->floor);
    return history.forgotten() - (only_retained() ? 1 : 0);
  }

  Beginning BeginAfter(Position since) const {
    const std::optional<uint64_t> shared = lineage().Shared(since);
    const uint64_t after = std::clamp(shared.value_or(0), floor(), history.head());
    return {after, shared != since.offset || after != since.offset};
  }
  // With the last messages up to that offset.
  Beginning BeginWith(Last last, uint64_t end) const {
    if (end == cleared || end <= floor()) return {end};
    return {end - std::min<uint64_t>(last.count, end - floor())};
  }

  // REQUIRES: if the start is a time, the pin has that moment.
  Beginning Resolve(const Start& start) const {
    if (const auto* last = std::get_if<Last>(&start)) return BeginWith(*last, history.head());
    if (const auto* position = std::get_if<Position>(&start)) return BeginAfter(*position);
    const auto* since = std::get_if<Since>(&start);
    if (since == nullptr) return {history.head()};
    const Beginning noted = std::prev(pin->moments.upper_bound(since->unix_milliseconds()))->second;
    const uint64_t after = std::clamp(noted.after, floor(), history.head());
    return {after, noted.gap || after != noted.after};
  }

  // These are for a lone broker.
  bool only_retained() const { return retained && history.empty(); }
  Beginning BeginAfterStamp(uint64_t stamp) const {
    if (!only_retained()) return {history.OffsetAt(stamp), history.forgotten_stamp() > stamp};
    if (history.head_stamp() <= stamp) return {history.head()};
    return {floor(), (*retained)->stamp_before > stamp};
  }

  // Some of the messages that follow. REQUIRES: the hub has them.
  Run RunAfter(uint64_t offset) const {
    return only_retained() ? (*retained)->message : history.After(offset);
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

  std::optional<std::list<Retained>::iterator> retained;
  uint64_t cleared = 0;  // The offset of a message that cleared the latest value.

  // For the shard's accounts.
  size_t charged = 0;
  int size_class = 0;
  // Those of the readers and matches that want cursors. It is renewed with the matches.
  Frontier::Stripes stripes = 0;
  std::list<Topic*>::iterator place;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_HUB_TOPIC_H_
