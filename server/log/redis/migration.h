#ifndef HAWSER_SERVER_LOG_REDIS_MIGRATION_H_
#define HAWSER_SERVER_LOG_REDIS_MIGRATION_H_

#include <string>
#include <vector>

#include "server/log/redis/link_pair.h"

namespace hawser::redis {

// Moves the topics that version 1 of the layout has into version 2. Any number of brokers may do so
// at once, and any may stop at any point. It belongs to the Redis thread, and must outlive the
// links' callbacks.
class Migration {
 public:
  using Done = absl::AnyInvocable<void(const absl::Status&)>;

  // It starts at once. `done` may destroy it.
  Migration(const Config& config, LinkPair& links, Done done);

 private:
  void Scan();
  void Move();
  void Finish(const absl::Status& status);

  const std::string key_start_;
  LinkPair& links_;
  Done done_;
  std::string cursor_ = "0";
  std::vector<std::string> topics_;  // Found, and not yet moved.
  size_t moved_ = 0;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_MIGRATION_H_
