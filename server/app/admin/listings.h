#ifndef HAWSER_SERVER_APP_ADMIN_LISTINGS_H_
#define HAWSER_SERVER_APP_ADMIN_LISTINGS_H_

#include "absl/status/status.h"
#include "hawser/v1/admin.pb.h"
#include "server/dispatcher/registry.h"
#include "server/hub/hub.h"
#include "server/log/message_log.h"
#include "server/outcomes/slow_log.h"

// The admin service's methods that list. admin.proto describes each. None waits for a worker.
namespace hawser::admin {

absl::Status ListConnections(const Registry& registry, const v1::ListConnectionsRequest& request,
                             v1::ListConnectionsResponse& response);
absl::Status ListTopics(Hub& hub, const MessageLog& log, const v1::ListTopicsRequest& request,
                        v1::ListTopicsResponse& response);
absl::Status ListSlowCommands(const SlowLog& slow_log, const v1::ListSlowCommandsRequest& request,
                              v1::ListSlowCommandsResponse& response);

}  // namespace hawser::admin

#endif  // HAWSER_SERVER_APP_ADMIN_LISTINGS_H_
