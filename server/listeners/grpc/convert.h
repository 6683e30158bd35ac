#ifndef HAWSER_SERVER_LISTENERS_GRPC_CONVERT_H_
#define HAWSER_SERVER_LISTENERS_GRPC_CONVERT_H_

#include "absl/status/status.h"
#include "base/bytes.h"
#include "grpcpp/server_context.h"
#include "grpcpp/support/byte_buffer.h"
#include "server/channel/handshake.h"

// Between gRPC's types and the core's, which knows nothing of gRPC.
namespace hawser {

// Empties the buffer.
Bytes TakeBytes(grpc::ByteBuffer& buffer);

grpc::ByteBuffer ToBuffer(const Bytes& bytes);

grpc::Status ToGrpc(const absl::Status& status);

Handshake HandshakeOf(const grpc::ServerContext& context);

}  // namespace hawser

#endif  // HAWSER_SERVER_LISTENERS_GRPC_CONVERT_H_
