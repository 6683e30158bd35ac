#ifndef HAWSER_SERVER_LOG_REDIS_BAN_FEED_H_
#define HAWSER_SERVER_LOG_REDIS_BAN_FEED_H_

#include <span>
#include <string_view>

#include "server/auth/bans.h"
#include "server/log/message_log.h"
#include "server/log/redis/partition_link.h"

namespace hawser::redis {

// Keeps this broker's bans and a partition's alike. Changes come through the log. Whenever some may
// have been missed it compares the two lists, and gives Redis whatever that has lost or never got.
// It belongs to the Redis thread.
class BanFeed {
 public:
  BanFeed(PartitionLink& link, Bans& bans) : link_(link), bans_(bans) {}

  // REQUIRES: the partition is ready.
  void Work();
  bool listing() const { return listing_; }

  // As MessageLog::StoreBan.
  void Store(const Ban& ban, MessageLog::Done done);
  void OnChanges(std::string_view records);
  void OnLoss() { listed_at_ = 0; }

 private:
  void Compare(const Reply& stored);
  void Send(std::span<const Ban> bans, MessageLog::Done done);

  PartitionLink& link_;
  Bans& bans_;
  uint64_t listed_at_ = 0;  // Which opening of the partition the lists were last compared in.
  bool listing_ = false;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_BAN_FEED_H_
