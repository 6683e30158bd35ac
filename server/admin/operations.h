#ifndef HAWSER_SERVER_ADMIN_OPERATIONS_H_
#define HAWSER_SERVER_ADMIN_OPERATIONS_H_

#include "absl/status/status.h"
#include "hawser/v1/admin.pb.h"
#include "server/dispatcher/dispatcher.h"

// The admin service's methods that change something. admin.proto describes each. None waits for a
// worker.
namespace hawser::admin {

absl::Status Disconnect(Dispatcher& dispatcher, const v1::DisconnectRequest& request,
                        v1::DisconnectResponse& response);
absl::Status ResizePool(Dispatcher& dispatcher, const v1::ResizePoolRequest& request,
                        v1::PoolSize& response);

}  // namespace hawser::admin

#endif  // HAWSER_SERVER_ADMIN_OPERATIONS_H_
