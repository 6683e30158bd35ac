#ifndef HAWSER_SERVER_LOG_REDIS_NET_LOCATOR_H_
#define HAWSER_SERVER_LOG_REDIS_NET_LOCATOR_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "base/clock.h"
#include "server/log/redis/config.h"
#include "server/log/redis/net/link.h"

namespace hawser::redis {

// Keeps track of which server has each partition. It belongs to the Redis thread.
class Locator {
 public:
  // HOST:PORT. ABORTED means that the answer is about to be known or to change, and is worth
  // waiting for. Any other error says why nobody can tell.
  using Route = absl::StatusOr<std::string>;

  virtual ~Locator() = default;

  // Asks again whatever is due.
  virtual void Work(Time now) = 0;
  // Zero until the first server has answered. Then it never changes.
  virtual size_t partitions() const = 0;
  // Partition 0 has a route even before that.
  virtual const Route& RouteOf(size_t partition) const = 0;
};

// These keep their arguments.

// For the primary that the sentinels name.
std::unique_ptr<Locator> AskSentinels(const Config& config, Dialler& dialler);
// For the URL's server or, if that turns out to be a node of a Redis Cluster, for all of those.
std::unique_ptr<Locator> AskServer(const Config& config, Dialler& dialler);

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_NET_LOCATOR_H_
