#ifndef HAWSER_SERVER_CLUSTER_REDIS_BACKPLANE_H_
#define HAWSER_SERVER_CLUSTER_REDIS_BACKPLANE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "server/backplane/backplane.h"
#include "server/dispatcher/dispatcher.h"

namespace hawser::cluster {

// The backplane of --redis, which must not outlive the dispatcher. It fails only on bad options: it
// waits for its first attempt to connect, and if that fails, starts in an outage and keeps trying.
absl::StatusOr<std::unique_ptr<Backplane>> MakeRedisBackplane(Dispatcher& dispatcher);

}  // namespace hawser::cluster

#endif  // HAWSER_SERVER_CLUSTER_REDIS_BACKPLANE_H_
