#ifndef HAWSER_SERVER_CLUSTER_REDIS_BACKPLANE_H_
#define HAWSER_SERVER_CLUSTER_REDIS_BACKPLANE_H_

#include <memory>

#include "server/backplane/backplane.h"
#include "server/cluster/config.h"
#include "server/dispatcher/dispatcher.h"

namespace hawser::cluster {

// The backplane of --redis, which must not outlive the dispatcher. It waits for its first attempt
// to connect, and if that fails, starts in an outage and keeps trying.
std::unique_ptr<Backplane> MakeRedisBackplane(Config config, Dispatcher& dispatcher);

}  // namespace hawser::cluster

#endif  // HAWSER_SERVER_CLUSTER_REDIS_BACKPLANE_H_
