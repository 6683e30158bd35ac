#include "server/listeners/grpc/stream.h"

#include <algorithm>
#include <functional>

#include "absl/container/inlined_vector.h"
#include "server/codec/protobuf/parse.h"
#include "server/codec/protobuf/render.h"
#include "server/listeners/grpc/convert.h"

namespace hawser {
namespace {

grpc::Slice Share(const Bytes& bytes) {
  return {const_cast<char*>(bytes.data()), bytes.size(),
          [](void* owner) { delete static_cast<Bytes*>(owner); }, new Bytes(bytes)};
}

grpc::Slice Join(std::span<const Pump::Piece> pieces) {
  grpc_slice slice = grpc_slice_malloc(Pump::SizeOf(pieces));
  Pump::Copy(pieces, reinterpret_cast<char*>(GRPC_SLICE_START_PTR(slice)));
  return {slice, grpc::Slice::STEAL_REF};
}

}  // namespace

GrpcStream::GrpcStream(Services& services, IoLoop& loop)
    : services_(services), loop_(loop), pump_(*this, loop.thread(), protobuf::ServerFrames()) {}

void GrpcStream::Await() {
  context_.AsyncNotifyWhenDone(&over_);
  services_.broker.RequestOpen(&context_, &stream_, loop_.queue(), loop_.queue(), Begin(started_));
}

void GrpcStream::OnStarted(bool ok) {
  if (!ok) return;
  Begin(over_);  // gRPC delivers it only for a call that started.
  loop_.Add(std::make_unique<GrpcStream>(services_, loop_));
  socket_ = services_.Register(context_);
  pump_.Start(services_.dispatcher.Connect(HandshakeOf(context_), loop_.thread().ready_list()));
}

void GrpcStream::OnRead(bool ok) {
  last_frame_size_ = ok ? incoming_.Length() : 0;
  socket_->Received(last_frame_size_);
  if (!ok) return pump_.OnEndOfInput();  // Perhaps only a half-close; if it is more, over_ says so.
  pump_.OnFrame(protobuf::ParseClientFrame(TakeBytes(incoming_), services_.options));
}

void GrpcStream::Read() {
  // With so many writes waiting, the next frame would hardly be read before them in any case.
  constexpr size_t kSaturatingRound = 16;
  auto start = [this, tag = Begin(read_)] { stream_.Read(&incoming_, tag); };
  if (loop_.thread().round_size() < kSaturatingRound || !LastFrameCameAlone()) return start();
  loop_.late_reads().Add(start);
}

bool GrpcStream::LastFrameCameAlone() {
  constexpr size_t kFramingAndPings = 128;
  const uint64_t total = socket_->BytesArrived();
  const uint64_t arrived = total - std::exchange(socket_bytes_seen_, total);
  return arrived > last_frame_size_ && arrived <= last_frame_size_ + kFramingAndPings;
}

void GrpcStream::Write(std::span<const Pump::Piece> pieces) {
  absl::InlinedVector<grpc::Slice, 4> slices;
  for (auto next = pieces.begin(); next != pieces.end();) {
    const auto large = std::find_if(next, pieces.end(), std::mem_fn(&Pump::Piece::large));
    if (large == next) {
      slices.push_back(Share(*(next++)->bytes));
    } else {
      slices.push_back(Join({next, large}));
      next = large;
    }
  }
  const grpc::ByteBuffer frame(slices.data(), slices.size());
  socket_->Sent(frame.Length());
  stream_.Write(frame, Begin(written_));
}

void GrpcStream::Finish(const absl::Status& status) {
  stream_.Finish(ToGrpc(status), Begin(finished_));
}

}  // namespace hawser
