#include "server/listeners/grpc/grpc_listener.h"

#include <vector>

#include "base/logging.h"
#include "grpcpp/server.h"
#include "server/budget/plan.h"
#include "server/listeners/acceptor.h"
#include "server/listeners/grpc/hardening.h"
#include "server/listeners/grpc/inlet.h"
#include "server/listeners/grpc/stream.h"
#include "server/listeners/grpc/unary_calls.h"

namespace hawser {
namespace {

class GrpcListener final : public Listener {
 public:
  GrpcListener(Dispatcher& dispatcher, Outcomes& outcomes, const Options& options,
               Descriptor socket, std::shared_ptr<grpc::ServerCredentials> credentials)
      : sockets_(options, [&outcomes] { outcomes.Count("max-transport-memory"); }),
        services_{dispatcher, options, sockets_} {
    grpc::ServerBuilder builder;
    // About a third of a socket's own memory counts towards gRPC's quota too.
    Harden(builder, socket, options,
           options.max_transport_memory + MostSockets(options) * SocketSize(options) / 3);
    builder.RegisterService(&services_.broker);
    builder.RegisterService(&services_.health);
    const Inlet inlet(socket, builder, std::move(credentials));
    acceptor_ = std::make_unique<Acceptor>(std::move(socket), Machine::Read().descriptors,
                                           [this, inlet](Descriptor& accepted) {
                                             return sockets_.Admit(accepted) && inlet(accepted);
                                           });

    for (int i = 0; i < options.io_threads; ++i) {
      loops_.push_back(std::make_unique<IoLoop>(builder.AddCompletionQueue(),
                                                IoThread::Options::Of("grpc", options)));
    }
    server_ = builder.BuildAndStart();
    HAWSER_CHECK(server_ != nullptr);
    for (const auto& loop : loops_) {
      loop->Add(std::make_unique<GrpcStream>(services_, *loop));
      ServePublishAndHealth(services_, *loop);
      loop->Start();
    }
    acceptor_->Start();
  }

  ~GrpcListener() override {
    for (const auto& loop : loops_) loop->Stop();
  }

  void StopListening(Time deadline) override {
    acceptor_->StopGently(deadline);
    sockets_.AwaitFirstCalls(deadline);
  }

  void Disconnect() override {
    acceptor_->Stop();
    // Without a deadline, one open call would hold it for ever.
    server_->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(500));
  }

  TransportStats Read() const override {
    TransportStats stats{.sockets_refused = acceptor_->refused()};
    for (const auto& loop : loops_) stats += loop->thread().Read();
    return stats;
  }

 private:
  SocketGuard sockets_;
  Services services_;
  std::vector<std::unique_ptr<IoLoop>> loops_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<Acceptor> acceptor_;
};

}  // namespace

std::unique_ptr<Listener> MakeGrpcListener(Dispatcher& dispatcher, Outcomes& outcomes,
                                           const Options& options, Descriptor socket,
                                           std::shared_ptr<grpc::ServerCredentials> credentials) {
  return std::make_unique<GrpcListener>(dispatcher, outcomes, options, std::move(socket),
                                        std::move(credentials));
}

}  // namespace hawser
