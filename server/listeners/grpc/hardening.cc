#include "server/listeners/grpc/hardening.h"

#include "grpcpp/resource_quota.h"
#include "server/auth/token.h"
#include "server/listeners/acceptor.h"

namespace hawser {

void Harden(grpc::ServerBuilder& builder, const Descriptor& listener, const Options& options,
            size_t memory, int extra_threads) {
  // A frame that is only somewhat too large gets an orderly Goodbye, from its connection.
  builder.SetMaxReceiveMessageSize(static_cast<int>(2 * options.frame_limit()));
  // gRPC checks that size only after buffering the message. The threads are those of reflection and
  // the admin service.
  constexpr int kSyncThreads = 32;
  builder.SetResourceQuota(
      grpc::ResourceQuota().Resize(memory).SetMaxThreads(kSyncThreads + extra_threads));
  // A stream that is not being read still fills its window, which gRPC widens to 4 MiB or more to
  // keep a long link busy. Where memory is short, a few dozen paused clients would take all of it.
  if (const size_t buffers = options.max_transport_memory; buffers < 1024 * kMiB) {
    builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES,
                               static_cast<int>(std::max(buffers / 512, 64 * kKiB)));
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, static_cast<int>(kMiB));
  }
  // With some to spare: past this gRPC's clients wait in silence, whereas our own limit says why.
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, options.max_streams_per_socket + 100);
  const auto auth_timeout = static_cast<int>(ToMilliseconds(options.auth_timeout));
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, auth_timeout);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, auth_timeout);
  // With room for cookies, and for a token that is somewhat too large to be told so.
  builder.AddChannelArgument(GRPC_ARG_MAX_METADATA_SIZE, static_cast<int>(kMaxTokenSize * 3 / 2));
  // gRPC decompresses without a bound.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);

  const auto keepalive = static_cast<int>(ToMilliseconds(options.keepalive));
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, keepalive);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, keepalive);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  BoundStalledWrites(listener, options.keepalive);  // gRPC does so only for its own listeners.
  // By default, a client that pings more often than every five minutes is dropped.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 500);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
}

}  // namespace hawser
