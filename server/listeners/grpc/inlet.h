#ifndef HAWSER_SERVER_LISTENERS_GRPC_INLET_H_
#define HAWSER_SERVER_LISTENERS_GRPC_INLET_H_

#include <memory>
#include <utility>

#include "base/socket.h"
#include "grpcpp/server_builder.h"

namespace hawser {

// Hands an Acceptor's sockets to a gRPC server. gRPC's own listener stops for good the first time
// that the process runs out of descriptors, shares a port that is in use, and does not say why it
// could not bind.
class Inlet {
 public:
  Inlet(const Descriptor& listener, grpc::ServerBuilder& builder,
        std::shared_ptr<grpc::ServerCredentials> credentials)
      : listener_(listener.get()),
        server_(builder.experimental().AddExternalConnectionAcceptor(
            grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
            std::move(credentials))) {}

  // As an Acceptor::Take. REQUIRES: the server has been built.
  bool operator()(Descriptor& socket) const {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
    connection.listener_fd = listener_;
    connection.fd = socket.Release();
    server_->HandleNewConnection(&connection);
    return true;
  }

 private:
  int listener_;
  std::shared_ptr<grpc::experimental::ExternalConnectionAcceptor> server_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_LISTENERS_GRPC_INLET_H_
