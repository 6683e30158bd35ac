#ifndef HAWSER_SERVER_LISTENERS_GRPC_ACCEPTOR_H_
#define HAWSER_SERVER_LISTENERS_GRPC_ACCEPTOR_H_

#include <functional>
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
  // Sockets are turned away while the process has `max_descriptors` open, and when `admit` says so.
  Acceptor(
      Descriptor listener, int max_descriptors, grpc::ServerBuilder& builder,
      std::shared_ptr<grpc::ServerCredentials> credentials,
      std::function<bool(const Descriptor&)> admit = [](const Descriptor&) { return true; });
  ~Acceptor() { Stop(); }

  // REQUIRES: the server has been built.
  void Start();
  void Stop();
  // Stops without resetting any socket whose client takes it to be connected.
  void StopGently(Time deadline);

  uint64_t refused() const { return refused_.Get(); }

 private:
  void Run();

  const Descriptor listener_;
  const int max_descriptors_;
  const std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> server_;
  const std::function<bool(const Descriptor&)> admit_;
  Counter refused_;
  std::thread thread_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_LISTENERS_GRPC_ACCEPTOR_H_
