#ifndef HAWSER_SERVER_APP_ADMIN_ADMIN_SERVER_H_
#define HAWSER_SERVER_APP_ADMIN_ADMIN_SERVER_H_

#include <functional>
#include <memory>

#include "base/socket.h"
#include "hawser/v1/admin.pb.h"
#include "server/options.h"

namespace grpc {
class Server;
class ServerCompletionQueue;
class ServerCredentials;
class Service;
}  // namespace grpc

namespace hawser {

class Acceptor;
class Gatekeeper;
class Hub;
class MessageLog;
class Registry;
class SlowLog;

namespace rails {
class Fleet;
}  // namespace rails

namespace admin {
class BanDesk;
class Expeller;
class PoolResizer;
}  // namespace admin

// Serves hawser.v1.Admin and Rails, from construction to destruction. It is a gRPC server of its
// own, so that a proxy in front of the clients' listener can never expose it, and its calls run on
// gRPC's threads, so that it answers when the pool is jammed. The clients' gRPC listener must be
// running: its I/O threads read these sockets too.
class AdminServer {
 public:
  // What its methods use. They must outlive it.
  struct Parts {
    const Gatekeeper& gatekeeper;
    std::function<v1::Stats()> stats;
    const Registry& registry;
    Hub& hub;
    const MessageLog& log;
    const SlowLog& slow_log;
    admin::PoolResizer& resizer;
    admin::Expeller& expeller;
    admin::BanDesk& bans;
    rails::Fleet& rails;
  };

  AdminServer(const Parts& parts, const Options& options, Descriptor listener,
              std::shared_ptr<grpc::ServerCredentials> credentials);
  ~AdminServer();

 private:
  std::unique_ptr<grpc::Service> service_;
  std::unique_ptr<grpc::Service> rails_service_;
  std::unique_ptr<grpc::ServerCompletionQueue> unused_queue_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<Acceptor> acceptor_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_APP_ADMIN_ADMIN_SERVER_H_
