#ifndef HAWSER_SERVER_LISTENERS_GRPC_STREAM_H_
#define HAWSER_SERVER_LISTENERS_GRPC_STREAM_H_

#include <memory>

#include "server/listeners/grpc/io_loop.h"
#include "server/listeners/grpc/services.h"
#include "server/listeners/pump.h"

namespace hawser {

// One Broker.Open call, as the stream of a pump.
class GrpcStream final : public Call, private Pump::Stream {
 public:
  GrpcStream(Services& services, IoLoop& loop);

  void Await() override;
  void Tick() override { pump_.Tick(); }

 private:
  void OnStarted(bool ok);
  void OnRead(bool ok);
  // True if the last frame is all that the socket has brought since this was last asked.
  bool LastFrameCameAlone();

  void Read() override;
  void Write(std::span<const Pump::Piece> pieces) override;
  void Finish(const absl::Status& status) override;
  void Abort() override { context_.TryCancel(); }
  void Hold(int64_t bytes) override { socket_->writing.Add(bytes); }

  Services& services_;
  IoLoop& loop_;
  grpc::ServerContext context_;
  grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer> stream_{&context_};
  std::shared_ptr<SocketAccount> socket_;
  grpc::ByteBuffer incoming_;
  size_t last_frame_size_ = 0;
  uint64_t socket_bytes_seen_ = 0;
  Pump pump_;

  Operation started_{this, [this](bool ok) { OnStarted(ok); }};
  Operation read_{this, [this](bool ok) { OnRead(ok); }};
  Operation written_{this, [this](bool ok) { pump_.OnWritten(ok); }};
  Operation over_{this, [this](bool /*ok*/) { pump_.OnClosed(); }};
  Operation finished_{this, [this](bool /*ok*/) { pump_.OnClosed(); }};
};

}  // namespace hawser

#endif  // HAWSER_SERVER_LISTENERS_GRPC_STREAM_H_
