#ifndef HAWSER_SERVER_HUB_HISTORY_H_
#define HAWSER_SERVER_HUB_HISTORY_H_

#include <cstdint>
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
    size_t low = 0;
    size_t high = runs_.size() - 1;
    while (low < high) {
      const size_t middle = (low + high) / 2;
      if (runs_[middle].last() > offset) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return runs_[low].After(offset);
  }

 private:
  // A slot in a ring that is on average two-thirds full, and the allocation's header.
  static constexpr size_t kRunOverhead = 112;

  Fifo<Run> runs_;
  uint64_t head_ = 0;
  size_t footprint_ = 0;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_HUB_HISTORY_H_
