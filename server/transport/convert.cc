#include "server/transport/convert.h"

#include <algorithm>
#include <functional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "server/outbox/events.h"

namespace hawser {
namespace {

grpc::Slice Share(const Bytes& bytes) {
  return {const_cast<char*>(bytes.data()), bytes.size(),
          [](void* owner) { delete static_cast<Bytes*>(owner); }, new Bytes(bytes)};
}

grpc::Slice Join(std::span<const std::shared_ptr<const Parcel>> parcels) {
  size_t size = 0;
  for (const auto& parcel : parcels) size += parcel->bytes().size();
  grpc_slice slice = grpc_slice_malloc(size);
  uint8_t* out = GRPC_SLICE_START_PTR(slice);
  for (const auto& parcel : parcels) {
    std::memcpy(out, parcel->bytes().data(), parcel->bytes().size());
    out += parcel->bytes().size();
  }
  return {slice, grpc::Slice::STEAL_REF};
}

}  // namespace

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

grpc::ByteBuffer ToBuffer(std::span<const std::shared_ptr<const Parcel>> parcels) {
  absl::InlinedVector<grpc::Slice, 4> slices;
  for (auto next = parcels.begin(); next != parcels.end();) {
    const auto large = std::find_if(next, parcels.end(), std::mem_fn(&Parcel::large));
    if (large == next) {
      slices.push_back(Share((*next++)->bytes()));
    } else {
      slices.push_back(Join({next, large}));
      next = large;
    }
  }
  return {slices.data(), slices.size()};
}

grpc::ByteBuffer ToBuffer(const Bytes& bytes) {
  const grpc::Slice slice(bytes.data(), bytes.size());
  return {&slice, 1};
}

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), events::SendableMessage(status)};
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
