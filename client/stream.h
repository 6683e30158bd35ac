#ifndef HAWSER_CLIENT_STREAM_H_
#define HAWSER_CLIENT_STREAM_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "client/dial.h"
#include "client/event_loop.h"
#include "grpcpp/generic/generic_stub.h"

namespace hawser::client {

// One Broker.Open call on a socket of its own, carrying encoded frames. It belongs to the loop's
// thread, and must live until it is idle().
class Stream {
 public:
  using FrameHandler = std::function<void(std::string_view frame)>;

  Stream(const CallSetup& setup, EventLoop& loop, FrameHandler on_frame);

  bool writable() const { return open_for_writing_ && !writing_; }
  // REQUIRES: writable().
  void Write(std::string_view frame);
  void HalfClose();

  // Ends the stream at once, with `cause` as its outcome.
  void Cancel(absl::Status cause);

  // Set when the stream has ended. No frame is delivered after that.
  const std::optional<absl::Status>& outcome() const { return outcome_; }
  // True when gRPC has let go too, which after Cancel can take as long as a TCP timeout.
  bool idle() const { return finished_ && !writing_; }

 private:
  void OnStart(bool ok);
  void OnRead(bool ok);
  void OnWrite(bool ok);
  void OnFinish();
  void Finish();

  const FrameHandler on_frame_;
  EventLoop::Handler on_start_ = [this](bool ok) { OnStart(ok); };
  EventLoop::Handler on_read_ = [this](bool ok) { OnRead(ok); };
  EventLoop::Handler on_write_ = [this](bool ok) { OnWrite(ok); };
  EventLoop::Handler on_finish_ = [this](bool) { OnFinish(); };

  grpc::GenericStub stub_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> call_;
  grpc::ByteBuffer incoming_;
  std::string frame_;  // The last frame read, in one piece.
  grpc::Status status_;

  bool open_for_writing_ = false;
  bool writing_ = false;
  bool finished_ = false;
  std::optional<absl::Status> outcome_;
};

}  // namespace hawser::client

#endif  // HAWSER_CLIENT_STREAM_H_
