#ifndef HAWSER_SERVER_HUB_HISTORY_H_
#define HAWSER_SERVER_HUB_HISTORY_H_

#include <algorithm>
#include <cstdint>
#include <ranges>
#include <utility>

#include "base/clock.h"
#include "base/fifo.h"
#include "server/codec/run.h"
#include "server/hub/prefetch.h"

namespace hawser {

// The newest messages of one topic, with no hole between them. Not synchronized.
class History {
 public:
  // The newest offset; 0 before the first message.
  uint64_t head() const { return head_; }
  // The newest offset that is no longer held. A replay can start after it, and no earlier.
  uint64_t forgotten() const { return runs_.empty() ? head_ : runs_.front().first - 1; }
  // The stamps of those two messages. Only a lone broker keeps them true.
  uint64_t head_stamp() const { return runs_.empty() ? forgotten_stamp_ : newest().mark.stamp; }
  uint64_t forgotten_stamp() const { return forgotten_stamp_; }
  bool empty() const { return runs_.empty(); }
  size_t footprint() const { return footprint_; }

  // With many topics, the slot that Append will write is rarely in the cache.
  void PrepareToAppend() const {
    if (runs_.empty()) return;
    Prefetch(&runs_[runs_.size()].bytes);
    Prefetch(&runs_[runs_.size()].published);
  }

  // REQUIRES: run.first == head() + 1.
  void Append(Run run) {
    head_ = run.last();
    footprint_ += run.bytes.size() + kRunOverhead;
    runs_.Push(std::move(run));
  }

  // REQUIRES: run.last() == forgotten().
  void Prepend(Run run) {
    footprint_ += run.bytes.size() + kRunOverhead;
    runs_.PushFront(std::move(run));
  }

  // Forgets everything, and goes on from that offset.
  void Restart(uint64_t head) {
    runs_.Clear();
    head_ = head;
    footprint_ = 0;
  }

  // REQUIRES: !empty().
  void DropOldest() {
    forgotten_stamp_ = runs_.front().mark.stamp;
    footprint_ -= runs_.Pop().bytes.size() + kRunOverhead;
    if (runs_.empty()) runs_.Clear();
  }

  // Drops the oldest runs. REQUIRES: bytes <= footprint().
  void DropAtLeast(size_t bytes) {
    for (const size_t rest = footprint_ - bytes; footprint_ > rest;) DropOldest();
  }

  void DropOlderThan(Time time) {
    while (!runs_.empty() && runs_.front().published < time) DropOldest();
  }

  // Some of the messages that follow `offset`. REQUIRES: forgotten() <= offset < head().
  Run After(uint64_t offset) const {
    return runs_[CountWhile([&](const Run& run) { return run.last() <= offset; })].After(offset);
  }

  // The newest offset that has no greater stamp, or else forgotten().
  uint64_t OffsetAt(uint64_t stamp) const {
    const size_t runs = CountWhile([&](const Run& run) { return run.mark.stamp <= stamp; });
    return runs == runs_.size() ? head_ : runs_[runs].first - 1;
  }

  // REQUIRES: !empty().
  const Run& newest() const { return runs_[runs_.size() - 1]; }

 private:
  // REQUIRES: the runs that pass come first.
  size_t CountWhile(const auto& passes) const {
    const auto indexes = std::views::iota(size_t{0}, runs_.size());
    return std::ranges::partition_point(indexes, [&](size_t i) { return passes(runs_[i]); }) -
           indexes.begin();
  }

  // A slot in a ring that is on average two-thirds full, and the allocation's header.
  static constexpr size_t kRunOverhead = 124;

  Fifo<Run> runs_;
  uint64_t head_ = 0;
  uint64_t forgotten_stamp_ = 0;
  size_t footprint_ = 0;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_HUB_HISTORY_H_
