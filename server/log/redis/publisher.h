#ifndef HAWSER_SERVER_LOG_REDIS_PUBLISHER_H_
#define HAWSER_SERVER_LOG_REDIS_PUBLISHER_H_

#include <list>
#include <queue>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/container/node_hash_map.h"
#include "base/fifo.h"
#include "metrics/instruments.h"
#include "server/log/redis/busy_topics.h"
#include "server/log/redis/partition_link.h"
#include "server/log/redis/publish_request.h"

namespace hawser::redis {

// Takes publishes to their partitions. It belongs to the Redis thread.
//
// A partition has one script in flight, and what gathers meanwhile, from any number of callers, is
// the next. With one, a script that is redirected can be sent again without overtaking another.
// Flows take turns by weighted fair queuing, so a lone message never waits behind another's bulk.
class Publisher {
 public:
  using Requests = std::list<PublishRequest>;

  // It keeps the link.
  void AddPartition(PartitionLink& link) { lanes_.push_back({&link}); }

  // REQUIRES: all partitions have been added.
  void Add(Requests requests);
  // Calls back, perhaps at once, when the flow's requests so far are done.
  void After(uint64_t flow, absl::AnyInvocable<void()> then);
  // Fails requests that have no partition to go to.
  void Refuse(Requests requests, const absl::Status& cause);
  void Work();

  bool idle() const { return requests_.empty(); }
  Duration OldestWait(Time now) const {
    return idle() ? Duration::zero() : now - requests_.front().made;
  }

  // Any thread may use these. Whoever makes a request adds its memory.
  Gauge pending_bytes;
  Counter published;
  Counter published_bytes;
  Counter refused_as_full;
  Histogram round_trip;
  BusyTopics busy_topics;

 private:
  // Some of a request's runs, which go into one script together.
  struct Slice {
    // The queue has the greatest on top.
    bool operator<(const Slice& other) const {
      return std::pair(turn, number) > std::pair(other.turn, other.number);
    }
    std::span<const PublishRequest::Run> runs() const {
      return std::span(request->runs).subspan(first, count);
    }

    Requests::iterator request;
    size_t first;
    size_t count = 0;
    size_t weight = 0;
    uint64_t turn = 0;  // By the lane's clock.
    uint64_t number = 0;
  };

  // What waits for one partition.
  struct Lane {
    PartitionLink* link;
    std::priority_queue<Slice> waiting;
    std::vector<Slice> sent;
    uint64_t clock = 0;  // The turn of the last slice that was sent.
    // The batches in which the last two scripts ended.
    uint64_t last_batch = 0;
    uint64_t batch_before = 0;
    uint64_t opening = 0;  // The one that those are of.
  };

  struct Flow {
    Fifo<Requests::iterator> requests;       // Oldest first.
    absl::InlinedVector<uint64_t, 1> turns;  // Its last in each lane.
  };

  void Queue(Requests::iterator request);
  void Send(Lane& lane);
  void OnAnswer(Lane& lane, const absl::StatusOr<Answer>& answer);
  void Succeed(const std::vector<Slice>& slices, const Reply& heads);
  void Fail(const Slice& slice, const absl::Status& error);
  // Notes that some of a request's runs have their outcome.
  void Settle(Requests::iterator request, size_t runs);
  void CallBack();

  std::vector<Lane> lanes_;
  Requests requests_;  // Oldest first.
  Requests finished_;
  absl::node_hash_map<uint64_t, Flow> flows_;
  uint64_t slices_ = 0;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_PUBLISHER_H_
