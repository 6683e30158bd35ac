#ifndef HAWSER_SERVER_LOG_REDIS_HISTORY_READER_H_
#define HAWSER_SERVER_LOG_REDIS_HISTORY_READER_H_

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "server/log/redis/partition_link.h"

namespace hawser::redis {

// Reads topics' past from a partition. It belongs to the Redis thread.
//
// Each run points to its topic's previous one, so history can only be walked backwards, a page at a
// time. The walk leaves a mark at each page, from which a replay then gets the pages in turn. So a
// page is fetched twice at most, and only one is in memory.
class HistoryReader {
 public:
  // What the walks so far have found out about one topic.
  struct Trail {
    const std::string topic;
    std::map<uint64_t, int64_t> marks;  // The address of the run that ends at each offset.
    uint64_t floor = 0;                 // Redis has no message up to this offset.
  };

  // Which messages are wanted: those that come after all three.
  struct Bound {
    uint64_t offset = 0;
    int64_t address = -(int64_t{1} << 53);
    int64_t unix_milliseconds = 0;  // Those of this very time are wanted too.
  };

  // Consecutive runs. It is valid only during the callback.
  struct Page {
    uint64_t epoch = 0;             // The topic's newest, or 0 if Redis does not have the topic.
    int64_t unix_milliseconds = 0;  // By Redis's clock, when it was read.
    uint64_t after = 0;             // The offset before the first run.
    std::vector<KeptRun> runs;      // Oldest first.
    bool cut = false;  // Some that were wanted may have come before them, and are gone.
  };

  using Done = absl::AnyInvocable<void(const Page&, Wakeups&)>;

  explicit HistoryReader(PartitionLink& link) : link_(link) {}

  // Gets the page that has the first message that is wanted or, if Redis no longer has it, the
  // oldest page. With more than an offset, the trail must be new, and the page may only say where
  // those messages begin. It sits out an outage, and is dropped once the trail has been destroyed.
  void Read(std::weak_ptr<Trail> trail, Bound bound, Done done) {
    queue_.push_back({std::move(trail), bound, std::move(done)});
  }

  // REQUIRES: the partition is ready.
  void Work();

 private:
  struct Walk {
    std::weak_ptr<Trail> trail;
    Bound bound;
    Done done;
    bool cut = false;
    uint64_t from = 0;  // The mark at which the page that is on its way starts, or 0 for the head.
  };

  // Returns false if the walk must go on.
  static bool Take(Walk& walk, Trail& trail, const Reply& reply, Wakeups& wakeups);

  PartitionLink& link_;
  std::deque<Walk> queue_;
  bool busy_ = false;
};

inline HistoryReader::Bound BoundAt(Since since) {
  return {.unix_milliseconds = std::clamp<int64_t>(since.unix_milliseconds(), 1, int64_t{1} << 52)};
}

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_HISTORY_READER_H_
