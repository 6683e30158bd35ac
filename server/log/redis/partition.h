#ifndef HAWSER_SERVER_LOG_REDIS_PARTITION_H_
#define HAWSER_SERVER_LOG_REDIS_PARTITION_H_

#include <optional>

#include "server/log/redis/ban_feed.h"
#include "server/log/redis/heartbeat.h"
#include "server/log/redis/inquiries.h"
#include "server/log/redis/name_reader.h"
#include "server/log/redis/partition_link.h"
#include "server/log/redis/pattern_feed.h"
#include "server/log/redis/presence_feed.h"
#include "server/log/redis/topic_feed.h"

namespace hawser::redis {

// The parts that a broker has for each partition. It hands what the log brings to the one that it
// is for. It belongs to the Redis thread.
class Partition final : private Tail::Reader {
 public:
  // What all partitions share. It is kept.
  struct Shared {
    const Config& config;
    Dialler& dialler;
    const Locator& locator;
    Mirror& mirror;
    PresenceBoard& board;
    Bans& bans;
    PatternFeed& patterns;
    Inquiries& inquiries;
  };

  Partition(const Shared& shared, size_t number);

  void Work(Time now, std::string_view report, bool wants_reports);

  PartitionLink link;
  Heartbeat heartbeat{link};
  TopicFeed topics;
  PresenceFeed presence;
  NameReader names{link};
  std::optional<BanFeed> bans;  // Only the first partition keeps them.

 private:
  bool OnBatch(const Batch& batch, Wakeups& wakeups) override;
  void OnLoss(Tail::Loss loss, Wakeups& wakeups) override;
  // Tells the hub of a new timeline, before any run has that in its mark.
  void FollowTimeline();

  Frontier& frontier_;
  uint64_t timeline_ = 0;
  PatternFeed& patterns_;
  Inquiries& inquiries_;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_PARTITION_H_
