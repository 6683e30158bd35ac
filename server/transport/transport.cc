#include "server/transport/transport.h"

#include <algorithm>

#include "base/cpu.h"
#include "base/log.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server.h"
#include "server/transport/acceptor.h"
#include "server/transport/stream.h"
#include "server/transport/unary_calls.h"

namespace hawser {
namespace {

using std::chrono::milliseconds;

// Left for the other listeners, the log and whatever handlers open.
constexpr int kSpareDescriptors = 64;

void Configure(grpc::ServerBuilder& builder, const Options& options) {
  // A frame that is only somewhat too large gets an orderly Goodbye, from its connection.
  builder.SetMaxReceiveMessageSize(static_cast<int>(2 * options.max_frame_size()));
  // gRPC decompresses without a bound.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);

  const auto keepalive = static_cast<int>(ToMilliseconds(options.keepalive));
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, keepalive);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, keepalive);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // By default, a client that pings more often than every five minutes is dropped.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 500);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
}

}  // namespace

Transport::Transport(Dispatcher& dispatcher, Descriptor listener)
    : services_(new Services{dispatcher}) {
  const Options& options = dispatcher.options();
  grpc::ServerBuilder builder;
  Configure(builder, options);
  builder.RegisterService(&services_->broker);
  builder.RegisterService(&services_->health);
  const int descriptors = RaiseDescriptorLimit();
  acceptor_ = std::make_unique<Acceptor>(std::move(listener),
                                         descriptors - std::min(kSpareDescriptors, descriptors / 4),
                                         builder, grpc::InsecureServerCredentials());

  const int threads = options.io_threads > 0 ? options.io_threads
                                             : std::max(1, static_cast<int>(UsableCores() / 2));
  const Duration tick = std::min<Duration>(options.heartbeat / 4, milliseconds(250));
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
