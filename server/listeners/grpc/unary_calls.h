#ifndef HAWSER_SERVER_LISTENERS_GRPC_UNARY_CALLS_H_
#define HAWSER_SERVER_LISTENERS_GRPC_UNARY_CALLS_H_

#include "server/listeners/grpc/io_loop.h"
#include "server/listeners/grpc/services.h"

namespace hawser {

// Has the loop serve Broker.Publish, and Check and Watch of the standard health service.
void ServePublishAndHealth(Services& services, IoLoop& loop);

}  // namespace hawser

#endif  // HAWSER_SERVER_LISTENERS_GRPC_UNARY_CALLS_H_
