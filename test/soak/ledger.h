#ifndef HAWSER_TEST_SOAK_LEDGER_H_
#define HAWSER_TEST_SOAK_LEDGER_H_

#include <cstdint>
#include <deque>
#include <vector>

#include "absl/status/status.h"
#include "proto/position.h"
#include "test/soak/payload.h"

namespace hawser::soak {

// Which message is at each position of one topic, according to whoever saw it first: its publisher
// or a subscriber. It remembers the newest `capacity` positions. Not synchronized.
class Ledger {
 public:
  explicit Ledger(size_t capacity) : capacity_(capacity) {}

  // Both fail if the position holds another message, or is too far from the newest to tell.
  absl::Status Witness(Position position, MessageId id);
  absl::Status Acknowledge(Position position, MessageId id);
  // Says that the epoch has no earlier message. This or a later call fails if it has one.
  absl::Status BeginEpoch(Position first);

  // The furthest position acknowledged, in the newest epoch that has one.
  Position tail() const;
  size_t epochs() const { return epochs_.size(); }

 private:
  struct Epoch {
    uint64_t name = 0;
    uint64_t acknowledged = 0;
    uint64_t beginning = 0;        // As BeginEpoch was told.
    uint64_t lowest = UINT64_MAX;  // Of the offsets that anybody has seen.
    uint64_t forgotten = 0;        // That many, from the lowest on.
    std::deque<MessageId> ids;     // Of those that follow; zero where nobody has said.
  };

  Epoch& Find(uint64_t name);
  void Trim();

  const size_t capacity_;
  size_t size_ = 0;
  std::vector<Epoch> epochs_;  // Oldest first.
};

}  // namespace hawser::soak

#endif  // HAWSER_TEST_SOAK_LEDGER_H_
