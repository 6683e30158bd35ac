#include "server/app/admin/admin_server.h"

#include <limits>

#include "base/logging.h"
#include "base/status.h"
#include "grpcpp/server.h"
#include "hawser/v1/admin.grpc.pb.h"
#include "server/app/admin/ban_desk.h"
#include "server/app/admin/expeller.h"
#include "server/app/admin/listings.h"
#include "server/app/admin/pool_resizer.h"
#include "server/app/admin/rails_service.h"
#include "server/auth/gatekeeper.h"
#include "server/listeners/acceptor.h"
#include "server/listeners/grpc/convert.h"
#include "server/listeners/grpc/hardening.h"
#include "server/listeners/grpc/inlet.h"

namespace hawser {
namespace {

class AdminService final : public v1::Admin::Service {
 public:
  explicit AdminService(const AdminServer::Parts& parts) : parts_(parts) {}

  grpc::Status GetStats(grpc::ServerContext* context, const v1::GetStatsRequest* /*request*/,
                        v1::Stats* response) override {
    return Serve(*context, [&] {
      *response = parts_.stats();
      return absl::OkStatus();
    });
  }

  grpc::Status ListConnections(grpc::ServerContext* context,
                               const v1::ListConnectionsRequest* request,
                               v1::ListConnectionsResponse* response) override {
    return Serve(*context,
                 [&] { return admin::ListConnections(parts_.registry, *request, *response); });
  }

  grpc::Status ListTopics(grpc::ServerContext* context, const v1::ListTopicsRequest* request,
                          v1::ListTopicsResponse* response) override {
    return Serve(*context,
                 [&] { return admin::ListTopics(parts_.hub, parts_.log, *request, *response); });
  }

  grpc::Status ListSlowCommands(grpc::ServerContext* context,
                                const v1::ListSlowCommandsRequest* request,
                                v1::ListSlowCommandsResponse* response) override {
    return Serve(*context,
                 [&] { return admin::ListSlowCommands(parts_.slow_log, *request, *response); });
  }

  grpc::Status Disconnect(grpc::ServerContext* context, const v1::DisconnectRequest* request,
                          v1::DisconnectResponse* response) override {
    return Serve(*context, [&] { return parts_.expeller.Disconnect(*request, *response); });
  }

  grpc::Status Ban(grpc::ServerContext* context, const v1::BanRequest* request,
                   v1::BanResponse* response) override {
    return Serve(*context, [&] { return parts_.bans.Impose(*request, *response); });
  }

  grpc::Status LiftBan(grpc::ServerContext* context, const v1::LiftBanRequest* request,
                       v1::LiftBanResponse* response) override {
    return Serve(*context, [&] { return parts_.bans.Lift(*request, *response); });
  }

  grpc::Status ListBans(grpc::ServerContext* context, const v1::ListBansRequest* request,
                        v1::ListBansResponse* response) override {
    return Serve(*context, [&] { return parts_.bans.List(*request, *response); });
  }

  grpc::Status ResizePool(grpc::ServerContext* context, const v1::ResizePoolRequest* request,
                          v1::PoolSize* response) override {
    return Serve(*context, [&] { return parts_.resizer.Resize(*request, *response); });
  }

 private:
  grpc::Status Serve(const grpc::ServerContext& context,
                     absl::FunctionRef<absl::Status()> method) const {
    const absl::Status admitted = parts_.gatekeeper.AdmitOperator(HandshakeOf(context));
    return ToGrpc(admitted.ok() ? method() : admitted);
  }

  const AdminServer::Parts parts_;
};

}  // namespace

AdminServer::AdminServer(const Parts& parts, const Options& options, Descriptor listener,
                         std::shared_ptr<grpc::ServerCredentials> credentials)
    : service_(std::make_unique<AdminService>(parts)),
      rails_service_(
          std::make_unique<admin::RailsService>(parts.gatekeeper, parts.rails, options)) {
  grpc::ServerBuilder builder;
  // Room for hundreds of operators, and for the frames of Rails processes.
  const size_t memory = 16 * kMiB + (options.web_listen.empty() ? 0 : 32 * options.frame_limit());
  Harden(builder, listener, options, memory, rails::Fleet::kMostProcesses);
  builder.RegisterService(service_.get());
  builder.RegisterService(rails_service_.get());
  // gRPC keeps all of a process's sockets in one epoll set. If this server's threads polled too,
  // they would take turns with the I/O threads at reading the clients, which costs a third of the
  // throughput. Given a queue of the caller's, they leave polling to the caller.
  unused_queue_ = builder.AddCompletionQueue();
  const Inlet inlet(listener, builder, std::move(credentials));
  // It may use the descriptors that clients are kept from.
  acceptor_ =
      std::make_unique<Acceptor>(std::move(listener), std::numeric_limits<int>::max(), inlet);
  server_ = builder.BuildAndStart();
  HAWSER_CHECK(server_ != nullptr);
  acceptor_->Start();
}

AdminServer::~AdminServer() {
  acceptor_->Stop();
  server_->Shutdown(std::chrono::system_clock::now());
}

}  // namespace hawser
