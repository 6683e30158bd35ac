#ifndef HAWSER_SERVER_ADMIN_ADMIN_SERVER_H_
#define HAWSER_SERVER_ADMIN_ADMIN_SERVER_H_

#include <memory>

#include "base/socket.h"

namespace grpc {
class Server;
class ServerCompletionQueue;
class ServerCredentials;
class Service;
}  // namespace grpc

namespace hawser {

class Acceptor;
class Dispatcher;
class Monitor;

// Serves hawser.v1.Admin, from construction to destruction. It is a gRPC server of its own, so that
// a proxy in front of the clients' listener can never expose it, and its calls run on gRPC's
// threads, so that it answers when the pool is jammed. The Transport must be running: it reads the
// sockets.
class AdminServer {
 public:
  AdminServer(Dispatcher& dispatcher, const Monitor& monitor, Descriptor listener,
              std::shared_ptr<grpc::ServerCredentials> credentials);
  ~AdminServer();

 private:
  std::unique_ptr<grpc::Service> service_;
  std::unique_ptr<grpc::ServerCompletionQueue> unused_queue_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<Acceptor> acceptor_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_ADMIN_ADMIN_SERVER_H_
