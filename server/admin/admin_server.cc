#include "server/admin/admin_server.h"

#include <limits>

#include "grpcpp/server.h"
#include "hawser/v1/admin.grpc.pb.h"
#include "metrics/monitor.h"
#include "server/admin/listings.h"
#include "server/admin/operations.h"
#include "server/transport/acceptor.h"
#include "server/transport/convert.h"
#include "server/transport/hardening.h"

namespace hawser {
namespace {

class AdminService final : public v1::Admin::Service {
 public:
  AdminService(Dispatcher& dispatcher, const Monitor& monitor)
      : dispatcher_(dispatcher), monitor_(monitor) {}

  grpc::Status GetStats(grpc::ServerContext* context, const v1::GetStatsRequest* /*request*/,
                        v1::Stats* response) override {
    return Serve(*context, [&] {
      *response = monitor_.Stats();
      return absl::OkStatus();
    });
  }

  grpc::Status ListConnections(grpc::ServerContext* context,
                               const v1::ListConnectionsRequest* request,
                               v1::ListConnectionsResponse* response) override {
    return Serve(*context,
                 [&] { return admin::ListConnections(dispatcher_, *request, *response); });
  }

  grpc::Status ListTopics(grpc::ServerContext* context, const v1::ListTopicsRequest* request,
                          v1::ListTopicsResponse* response) override {
    return Serve(*context, [&] { return admin::ListTopics(dispatcher_, *request, *response); });
  }

  grpc::Status ListSlowCommands(grpc::ServerContext* context,
                                const v1::ListSlowCommandsRequest* request,
                                v1::ListSlowCommandsResponse* response) override {
    return Serve(*context,
                 [&] { return admin::ListSlowCommands(dispatcher_, *request, *response); });
  }

  grpc::Status Disconnect(grpc::ServerContext* context, const v1::DisconnectRequest* request,
                          v1::DisconnectResponse* response) override {
    return Serve(*context, [&] { return admin::Disconnect(dispatcher_, *request, *response); });
  }

  grpc::Status ResizePool(grpc::ServerContext* context, const v1::ResizePoolRequest* request,
                          v1::PoolSize* response) override {
    const MutexLock lock(resize_mu_);
    return Serve(*context, [&] { return admin::ResizePool(dispatcher_, *request, *response); });
  }

 private:
  grpc::Status Serve(const grpc::ServerContext& context,
                     absl::FunctionRef<absl::Status()> method) const {
    const absl::Status admitted = dispatcher_.gatekeeper().AdmitOperator(HandshakeOf(context));
    return ToGrpc(admitted.ok() ? method() : admitted);
  }

  Dispatcher& dispatcher_;
  const Monitor& monitor_;
  Mutex resize_mu_;  // A resize depends on the present size.
};

}  // namespace

AdminServer::AdminServer(Dispatcher& dispatcher, const Monitor& monitor, Descriptor listener,
                         std::shared_ptr<grpc::ServerCredentials> credentials)
    : service_(std::make_unique<AdminService>(dispatcher, monitor)) {
  grpc::ServerBuilder builder;
  constexpr size_t kMemory = 16 * kMiB;  // Room for hundreds of operators.
  Harden(builder, listener, dispatcher.options(), kMemory);
  builder.RegisterService(service_.get());
  // gRPC keeps all of a process's sockets in one epoll set. If this server's threads polled too,
  // they would take turns with the I/O threads at reading the clients, which costs a third of the
  // throughput. Given a queue of the caller's, they leave polling to the caller.
  unused_queue_ = builder.AddCompletionQueue();
  // It may use the descriptors that clients are kept from.
  acceptor_ = std::make_unique<Acceptor>(std::move(listener), std::numeric_limits<int>::max(),
                                         builder, std::move(credentials));
  server_ = builder.BuildAndStart();
  HAWSER_CHECK(server_ != nullptr);
  acceptor_->Start();
}

AdminServer::~AdminServer() {
  acceptor_->Stop();
  server_->Shutdown(std::chrono::system_clock::now());
}

}  // namespace hawser
