#ifndef HAWSER_SERVER_LOG_REDIS_PATTERN_FEED_H_
#define HAWSER_SERVER_LOG_REDIS_PATTERN_FEED_H_

#include <map>
#include <string>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "base/lease.h"
#include "base/string_map.h"
#include "server/hub/mirror.h"
#include "server/log/redis/partition_link.h"

namespace hawser::redis {

// Keeps track of this broker's patterns. Redis knows nothing of them: the broker reads every
// message, and the hub matches it. It belongs to the Redis thread, as do its leases.
class PatternFeed {
 public:
  explicit PatternFeed(Mirror& mirror) : mirror_(mirror) {}

  // It keeps the link.
  void AddPartition(PartitionLink& link) { partitions_.push_back({&link}); }

  // Calls `ready` once all that was published before has been read, so that none of it is
  // delivered. Unless it has a replay, it waits for a partition that is away only if all are.
  Lease Feed(const std::string& pattern, bool replays, absl::AnyInvocable<void()> ready);

  void Work();
  // Gives every pattern a Gap.
  void OnLoss(Wakeups& wakeups);

  size_t size() const { return leases_.size(); }

 private:
  using Waiters = std::map<uint64_t, absl::AnyInvocable<void()>>;

  struct Progress {
    PartitionLink* link;
    uint64_t read_for = 0;  // The last waiter for whom its log has been read.
    bool asking = false;
  };

  static void CallUpTo(Waiters& waiters, uint64_t last);

  Mirror& mirror_;
  std::vector<Progress> partitions_;
  StringMap<int> leases_;
  Waiters waiters_;
  Waiters replays_;
  uint64_t last_waiter_ = 0;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_PATTERN_FEED_H_
