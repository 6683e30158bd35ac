#ifndef HAWSER_SERVER_TRANSPORT_ACCEPTOR_H_
#define HAWSER_SERVER_TRANSPORT_ACCEPTOR_H_

#include <memory>
#include <thread>

#include "base/socket.h"
#include "grpcpp/server_builder.h"
#include "metrics/instruments.h"

namespace hawser {

// Accepts sockets on a thread of its own and hands them to a gRPC server. gRPC's own listener stops
// for good the first time that the process runs out of descriptors, shares a port that is in use,
// and does not say why it could not bind.
class Acceptor {
 public:
  // Sockets are turned away while the process has `max_descriptors` open.
  Acceptor(Descriptor listener, int max_descriptors, grpc::ServerBuilder& builder,
           std::shared_ptr<grpc::ServerCredentials> credentials);
  ~Acceptor() { Stop(); }

  // REQUIRES: the server has been built.
  void Start();
  void Stop();

  uint64_t refused() const { return refused_.Get(); }

 private:
  void Run();

  const Descriptor listener_;
  const int max_descriptors_;
  const std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> server_;
  Counter refused_;
  std::thread thread_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_TRANSPORT_ACCEPTOR_H_
