#include "server/admin/admin_server.h"

#include <limits>

#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server.h"
#include "hawser/v1/admin.grpc.pb.h"
#include "metrics/monitor.h"
#include "server/admin/operations.h"
#include "server/transport/acceptor.h"
#include "server/transport/convert.h"

namespace hawser {
namespace {

class AdminService final : public v1::Admin::Service {
 public:
  AdminService(Dispatcher& dispatcher, const Monitor& monitor)
      : dispatcher_(dispatcher), monitor_(monitor) {}

  grpc::Status GetStats(grpc::ServerContext* /*context*/, const v1::GetStatsRequest* /*request*/,
                        v1::Stats* response) override {
    *response = monitor_.Stats();
    return grpc::Status::OK;
  }

  grpc::Status ListConnections(grpc::ServerContext* /*context*/,
                               const v1::ListConnectionsRequest* request,
                               v1::ListConnectionsResponse* response) override {
    return ToGrpc(admin::ListConnections(dispatcher_, *request, *response));
  }

  grpc::Status ListTopics(grpc::ServerContext* /*context*/, const v1::ListTopicsRequest* request,
                          v1::ListTopicsResponse* response) override {
    return ToGrpc(admin::ListTopics(dispatcher_, *request, *response));
  }

  grpc::Status Disconnect(grpc::ServerContext* /*context*/, const v1::DisconnectRequest* request,
                          v1::DisconnectResponse* response) override {
    return ToGrpc(admin::Disconnect(dispatcher_, *request, *response));
  }

  grpc::Status ResizePool(grpc::ServerContext* /*context*/, const v1::ResizePoolRequest* request,
                          v1::PoolSize* response) override {
    const MutexLock lock(resize_mu_);
    return ToGrpc(admin::ResizePool(dispatcher_, *request, *response));
  }

 private:
  Dispatcher& dispatcher_;
  const Monitor& monitor_;
  Mutex resize_mu_;  // A resize depends on the present size.
};

}  // namespace

AdminServer::AdminServer(Dispatcher& dispatcher, const Monitor& monitor, Descriptor listener)
    : service_(std::make_unique<AdminService>(dispatcher, monitor)) {
  grpc::ServerBuilder builder;
  builder.RegisterService(service_.get());
  // gRPC keeps all of a process's sockets in one epoll set. If this server's threads polled too,
  // they would take turns with the I/O threads at reading the clients, which costs a third of the
  // throughput. Given a queue of the caller's, they leave polling to the caller.
  unused_queue_ = builder.AddCompletionQueue();
  // It may use the descriptors that clients are kept from.
  acceptor_ = std::make_unique<Acceptor>(std::move(listener), std::numeric_limits<int>::max(),
                                         builder, grpc::InsecureServerCredentials());
  server_ = builder.BuildAndStart();
  HAWSER_CHECK(server_ != nullptr);
  acceptor_->Start();
}

AdminServer::~AdminServer() {
  acceptor_->Stop();
  server_->Shutdown(std::chrono::system_clock::now());
}

}  // namespace hawser
