#include "server/transport/transport.h"

#include <algorithm>

#include "base/log.h"
#include "grpcpp/server.h"
#include "server/budget/plan.h"
#include "server/transport/acceptor.h"
#include "server/transport/hardening.h"
#include "server/transport/stream.h"
#include "server/transport/unary_calls.h"

namespace hawser {

using std::chrono::milliseconds;

Transport::Transport(Dispatcher& dispatcher, Descriptor listener,
                     std::shared_ptr<grpc::ServerCredentials> credentials)
    : sockets_(std::make_unique<SocketGuard>(
          dispatcher.options(),
          [&dispatcher] { dispatcher.outcomes().Count("max-transport-memory"); })),
      services_(new Services{dispatcher, *sockets_}) {
  const Options& options = dispatcher.options();
  grpc::ServerBuilder builder;
  // About a third of a socket's own memory counts towards gRPC's quota too.
  Harden(builder, listener, options,
         options.max_transport_memory + MostSockets(options) * SocketSize(options) / 3);
  builder.RegisterService(&services_->broker);
  builder.RegisterService(&services_->health);
  acceptor_ = std::make_unique<Acceptor>(
      std::move(listener), Machine::Read().descriptors, builder, std::move(credentials),
      [this](const Descriptor& socket) { return sockets_->Admit(socket); });

  const Duration tick = std::min<Duration>(options.heartbeat / 4, milliseconds(1000));
  const size_t write_memory = options.max_transport_memory / 8 / options.io_threads;
  for (int i = 0; i < options.io_threads; ++i) {
    loops_.push_back(std::make_unique<IoLoop>(builder.AddCompletionQueue(), tick, write_memory));
  }
  server_ = builder.BuildAndStart();
  HAWSER_CHECK(server_ != nullptr);
  for (const auto& loop : loops_) {
    loop->Add(std::make_unique<Stream>(*services_, *loop));
    ServePublishAndHealth(*services_, *loop);
    loop->Start();
  }
  acceptor_->Start();
}

Transport::~Transport() {
  acceptor_->Stop();
  // Time for the last bytes to leave. Without a deadline, one open call would hold it for ever.
  server_->Shutdown(std::chrono::system_clock::now() + milliseconds(500));
  services_->dispatcher.AwaitNoConnections(Time::max());
  services_->dispatcher.executor().AwaitIdle(Time::max());
  for (const auto& loop : loops_) loop->Stop();
}

void Transport::StopListening(Time deadline) {
  acceptor_->StopGently(deadline);
  sockets_->AwaitFirstCalls(deadline);
}

TransportStats Transport::Read() const {
  TransportStats stats{.io_threads = std::ssize(loops_), .sockets_refused = acceptor_->refused()};
  for (const auto& loop : loops_) {
    stats.io_cpu += ToSeconds(loop->cpu_time());
    stats.delivered += loop->delivered.Get();
    stats.frames_sent += loop->frames_sent.Get();
    stats.bytes_sent += loop->bytes_sent.Get();
    stats.delivery_delay += loop->delivery_delay.Read();
  }
  return stats;
}

}  // namespace hawser
