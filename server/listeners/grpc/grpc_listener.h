#ifndef HAWSER_SERVER_LISTENERS_GRPC_GRPC_LISTENER_H_
#define HAWSER_SERVER_LISTENERS_GRPC_GRPC_LISTENER_H_

#include <memory>

#include "base/socket.h"
#include "server/listeners/listener.h"
#include "server/options.h"

namespace grpc {
class ServerCredentials;
}

namespace hawser {

class Dispatcher;
class Outcomes;

// Serves hawser.v1.Broker and gRPC's health service on that socket. REQUIRES: the options are
// fitted, and the first three arguments outlive the result.
std::unique_ptr<Listener> MakeGrpcListener(Dispatcher& dispatcher, Outcomes& outcomes,
                                           const Options& options, Descriptor socket,
                                           std::shared_ptr<grpc::ServerCredentials> credentials);

}  // namespace hawser

#endif  // HAWSER_SERVER_LISTENERS_GRPC_GRPC_LISTENER_H_
