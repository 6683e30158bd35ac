#ifndef HAWSER_SERVER_LOG_REDIS_HELD_RUNS_H_
#define HAWSER_SERVER_LOG_REDIS_HELD_RUNS_H_

#include <list>
#include <string>

#include "server/log/redis/layout/records.h"

namespace hawser::redis {

// Copies of one topic's newest runs, from when the hub could not take them yet. It belongs to the
// Redis thread.
class HeldRuns {
 public:
  // `room` is the memory that all topics have left for this. It is kept.
  explicit HeldRuns(size_t& room) : room_(room) {}
  HeldRuns(const HeldRuns&) = delete;
  HeldRuns& operator=(const HeldRuns&) = delete;
  ~HeldRuns() { Drop(0); }

  // Without room it drops the older ones too, so that the last one here is always the newest.
  void Add(const PlacedRun& run) {
    if (CostOf(run.bytes) > room_) return Drop(run.bytes.size());
    room_ -= CostOf(runs_.emplace_back(Copy{run.last, run.count, std::string(run.bytes)}).bytes);
  }
  // The same for a run that is of no use.
  void Drop(size_t size) {
    for (dropped_bytes_ += size; !empty(); Pop()) dropped_bytes_ += runs_.front().bytes.size();
  }

  bool empty() const { return runs_.empty(); }
  PlacedRun Oldest(std::string_view topic) const {
    return {topic, runs_.front().last, runs_.front().count, runs_.front().bytes};
  }
  void Pop() {
    room_ += CostOf(runs_.front().bytes);
    runs_.pop_front();
  }
  size_t dropped_bytes() const { return dropped_bytes_; }

 private:
  struct Copy {
    Position last;
    uint32_t count;
    std::string bytes;
  };

  static size_t CostOf(std::string_view bytes) { return 2 * sizeof(Copy) + bytes.size(); }

  size_t& room_;
  std::list<Copy> runs_;
  size_t dropped_bytes_ = 0;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_HELD_RUNS_H_
