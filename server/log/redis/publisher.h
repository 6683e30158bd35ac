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
//
// A script does nothing if a receipt stops any of its runs. Those are then answered from the
// receipts, and the others are sent again by themselves, so repeats cannot keep a partition from
// its work.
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
  Counter duplicates;
  Counter receipt_evictions;
  Counter retained_evictions;
  Histogram round_trip;
  BusyTopics busy_topics;

 private:
  // Some of a request's runs, which go into one script together.
  struct Slice {
    // The queue has the greatest on top.
    bool operator<(const Slice& other) const {
      return std::pair(turn, number) > std::pair(other.turn, other.number);
    }
    std::span<PublishRequest::Run> runs() const {
      return std::span(request->runs).subspan(first, count);
    }

    Requests::iterator request;
    size_t first = 0;
    size_t count = 0;
    size_t weight = 0;
    uint64_t turn = 0;  // By the lane's clock.
    uint64_t number = 0;
  };

  // What waits for one partition.
  struct Lane {
    PartitionLink* link;
    std::priority_queue<Slice> waiting;
    std::vector<Slice> taken;  // They stay together until each of their runs is settled.
    bool busy = false;
    Time patient_until;  // With the runs that are in doubt.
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
  // Calls `visit` with each request and run of the lane's taken slices that is not yet settled.
  template <typename Visit>
  void ForEachTaken(Lane& lane, const Visit& visit);
  void Succeed(Lane& lane, const Reply& result);
  void ApplyReceipts(Lane& lane, const Reply& result);
  void OnFailure(Lane& lane, const absl::Status& cause);
  void FailForOutage(Lane& lane);
  void Fail(Requests::iterator request, PublishRequest::Run& run, const absl::Status& cause);
  // Gives a run its outcome: where its first message landed, or an error.
  void Settle(Requests::iterator request, PublishRequest::Run& run,
              absl::StatusOr<Position> outcome);
  // Passes on a request whose runs are all settled, after its flow's earlier ones.
  void Finish(Requests::iterator request);
  void CallBack();

  std::vector<Lane> lanes_;
  Requests requests_;  // Oldest first.
  Requests finished_;
  absl::node_hash_map<uint64_t, Flow> flows_;
  uint64_t slices_ = 0;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_PUBLISHER_H_
