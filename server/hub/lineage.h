#ifndef HAWSER_SERVER_HUB_LINEAGE_H_
#define HAWSER_SERVER_HUB_LINEAGE_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>

#include "proto/position.h"

namespace hawser {

// The epochs through which one run of offsets has come. When the server that numbers a topic is
// replaced, its newest messages may be lost. The topic then forks: its offsets go on from where the
// new server has them, under a new epoch. It owns nothing.
struct Lineage {
  // The epoch in which that offset was given out, or will be.
  uint64_t EpochOf(uint64_t offset) const {
    const auto fork =
        std::ranges::find_if(forks, [&](Position end) { return offset <= end.offset; });
    return fork == forks.end() ? epoch : fork->epoch;
  }

  // Up to which offset someone at that position has seen this lineage's messages, and no others.
  // Nothing if the position is of another lineage altogether.
  std::optional<uint64_t> Shared(Position position) const {
    if (position.epoch == epoch) return position.offset;
    const auto fork = std::ranges::find(forks, position.epoch, &Position::epoch);
    if (fork == forks.end()) return std::nullopt;
    return std::min(position.offset, fork->offset);
  }

  // The same for someone who has come as far as `offset` in another lineage.
  std::optional<uint64_t> Shared(const Lineage& other, uint64_t offset) const {
    std::optional<uint64_t> shared = Shared({other.epoch, offset});
    for (auto fork = other.forks.rbegin(); !shared && fork != other.forks.rend(); ++fork) {
      shared = Shared({fork->epoch, std::min(fork->offset, offset)});
    }
    return shared;
  }

  uint64_t epoch = 0;
  std::span<const Position> forks;  // The earlier epochs with their last offsets, oldest first.
};

}  // namespace hawser

#endif  // HAWSER_SERVER_HUB_LINEAGE_H_
