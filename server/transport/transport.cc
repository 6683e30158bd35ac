#include "server/transport/transport.h"

#include <algorithm>

#include "base/cpu.h"
#include "base/log.h"
#include "grpcpp/server.h"
#include "server/transport/acceptor.h"
#include "server/transport/hardening.h"
#include "server/transport/stream.h"
#include "server/transport/unary_calls.h"

namespace hawser {

using std::chrono::milliseconds;

Transport::Transport(Dispatcher& dispatcher, Descriptor listener,
                     std::shared_ptr<grpc::ServerCredentials> credentials)
    : services_(new Services{dispatcher}) {
  const Options& options = dispatcher.options();
  grpc::ServerBuilder builder;
  Harden(builder, listener, options);
  builder.RegisterService(&services_->broker);
  builder.RegisterService(&services_->health);
  acceptor_ = std::make_unique<Acceptor>(std::move(listener), DescriptorsForClients(), builder,
                                         std::move(credentials));

  const int threads = options.io_threads > 0 ? options.io_threads
                                             : std::max(1, static_cast<int>(UsableCores() / 2));
  const Duration tick = std::min<Duration>(options.heartbeat / 4, milliseconds(1000));
  for (int i = 0; i < threads; ++i) {
    loops_.push_back(std::make_unique<IoLoop>(builder.AddCompletionQueue(), tick));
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

int Transport::DescriptorsForClients() {
  constexpr int kSpare = 64;  // For the other listeners, the log and whatever handlers open.
  const int all = RaiseDescriptorLimit();
  return all - std::min(kSpare, all / 4);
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
