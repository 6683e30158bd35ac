#ifndef HAWSER_SERVER_LOG_REDIS_HEALTH_H_
#define HAWSER_SERVER_LOG_REDIS_HEALTH_H_

#include <atomic>
#include <set>
#include <span>
#include <string>

#include "base/mutex.h"
#include "metrics/snapshot.h"
#include "server/log/redis/partition_link.h"

namespace hawser::redis {

// Makes one state out of the partitions' outages, and logs its changes. The Redis thread updates
// it, and any thread may read it.
class Health {
 public:
  // Before any partition is known, `unreached` says why.
  void Update(std::span<const PartitionLink* const> links, const absl::Status& unreached)
      ABSL_LOCKS_EXCLUDED(mu_);

  // An error only if no partition works. Otherwise a load balancer would take every broker out for
  // the sake of a few topics.
  absl::Status status() const ABSL_LOCKS_EXCLUDED(mu_);
  // Fills in what concerns outages.
  void Read(BackplaneStats& stats) const ABSL_LOCKS_EXCLUDED(mu_);

 private:
  void LogConnections(std::span<const PartitionLink* const> links);

  // The Redis thread's own.
  size_t ready_ = 0;
  size_t away_ = 0;
  absl::Status cause_;
  std::set<std::string> addresses_;
  std::set<std::string> logged_;  // The causes of this outage.

  std::atomic<bool> all_away_ = false;
  mutable Mutex mu_;
  bool down_ ABSL_GUARDED_BY(mu_) = false;
  std::string last_cause_ ABSL_GUARDED_BY(mu_);
  uint64_t outages_ ABSL_GUARDED_BY(mu_) = 0;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_HEALTH_H_
