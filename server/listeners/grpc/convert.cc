#include "server/listeners/grpc/convert.h"

#include <vector>

#include "server/codec/event.h"

namespace hawser {

Bytes TakeBytes(grpc::ByteBuffer& buffer) {
  std::vector<grpc::Slice> slices;
  const size_t size = buffer.Dump(&slices).ok() ? buffer.Length() : 0;
  buffer.Clear();
  return Bytes::Build(size, [&](char* out) {
    for (const grpc::Slice& slice : slices) {
      std::memcpy(out, slice.begin(), slice.size());
      out += slice.size();
    }
  });
}

grpc::ByteBuffer ToBuffer(const Bytes& bytes) {
  const grpc::Slice slice(bytes.data(), bytes.size());
  return {&slice, 1};
}

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), SendableMessage(status)};
}

Handshake HandshakeOf(const grpc::ServerContext& context) {
  Handshake handshake{.peer = context.peer()};
  if (const auto names = context.auth_context()->GetPeerIdentity(); !names.empty()) {
    handshake.identity.assign(names.front().data(), names.front().size());
  }
  for (const auto& [name, value] : context.client_metadata()) {
    handshake.metadata.emplace(std::string(name.data(), name.size()),
                               std::string(value.data(), value.size()));
  }
  return handshake;
}

}  // namespace hawser
