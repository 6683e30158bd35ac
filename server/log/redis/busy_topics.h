#ifndef HAWSER_SERVER_LOG_REDIS_BUSY_TOPICS_H_
#define HAWSER_SERVER_LOG_REDIS_BUSY_TOPICS_H_

#include <functional>
#include <string>
#include <string_view>

#include "absl/container/node_hash_map.h"
#include "base/mutex.h"
#include "base/string_map.h"
#include "metrics/traffic_meter.h"
#include "server/log/message_log.h"

namespace hawser::redis {

// What this broker's clients publish, by topic. The hub cannot say, because it has only the topics
// that someone here receives. When the table is full, its quieter half is forgotten. Any thread may
// call it.
class BusyTopics {
 public:
  static constexpr size_t kCapacity = 4096;

  // `head` is where the last of the messages landed.
  void Add(std::string_view topic, Position head, size_t messages, size_t bytes, Time now)
      ABSL_LOCKS_EXCLUDED(mu_);

  // Those with any traffic in the last few seconds.
  StringMap<MessageLog::BusyTopic> Read(Time now) const ABSL_LOCKS_EXCLUDED(mu_);

 private:
  struct Entry {
    Position head;
    TrafficMeter meter;
  };

  void ForgetQuieterHalf(Time now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  mutable Mutex mu_;
  absl::node_hash_map<std::string, Entry, StringHash, std::equal_to<>> topics_ ABSL_GUARDED_BY(mu_);
  double unlisted_ ABSL_GUARDED_BY(mu_) = 0;  // The weight that was left out since the last entry.
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_BUSY_TOPICS_H_
