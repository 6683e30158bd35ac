#ifndef HAWSER_SERVER_TRANSPORT_TRANSPORT_H_
#define HAWSER_SERVER_TRANSPORT_TRANSPORT_H_

#include <memory>
#include <vector>

#include "base/socket.h"
#include "metrics/snapshot.h"

namespace grpc {
class Server;
class ServerCredentials;
}  // namespace grpc

namespace hawser {

class Acceptor;
class Dispatcher;
class IoLoop;
class SocketGuard;
struct Services;

// The clients' gRPC server and its I/O threads. It serves from construction to destruction.
class Transport {
 public:
  // REQUIRES: the dispatcher's options are fitted.
  Transport(Dispatcher& dispatcher, Descriptor listener,
            std::shared_ptr<grpc::ServerCredentials> credentials);
  // Cancels the calls that are still open, and waits for the work that they started.
  ~Transport();

  // Has new sockets refused, so that a balancer takes them elsewhere. Returns once those that got
  // in have made their call, or at the deadline.
  void StopListening(Time deadline);

  // Any thread may call it.
  TransportStats Read() const;

 private:
  const std::unique_ptr<SocketGuard> sockets_;
  const std::unique_ptr<Services> services_;
  std::vector<std::unique_ptr<IoLoop>> loops_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<Acceptor> acceptor_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_TRANSPORT_TRANSPORT_H_
