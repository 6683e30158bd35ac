#include "client/stream.h"

#include <utility>
#include <vector>

namespace hawser::client {
namespace {

bool Flatten(const grpc::ByteBuffer& buffer, std::string& bytes) {
  std::vector<grpc::Slice> slices;
  if (!buffer.Dump(&slices).ok()) return false;
  bytes.clear();
  for (const grpc::Slice& slice : slices) {
    bytes.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
  }
  return true;
}

}  // namespace

Stream::Stream(const CallSetup& setup, EventLoop& loop, FrameHandler on_frame)
    : on_frame_(std::move(on_frame)), stub_(setup.channel) {
  setup.Prepare(context_);
  call_ = stub_.PrepareCall(&context_, "/hawser.v1.Broker/Open", &loop.queue());
  call_->StartCall(&on_start_);
}

void Stream::Write(std::string_view frame) {
  const grpc::Slice slice(frame.data(), frame.size());
  writing_ = true;
  call_->Write(grpc::ByteBuffer(&slice, 1), &on_write_);
}

void Stream::HalfClose() {
  open_for_writing_ = false;
  writing_ = true;
  call_->WritesDone(&on_write_);
}

void Stream::Cancel(absl::Status cause) {
  if (outcome_) return;
  outcome_ = std::move(cause);
  open_for_writing_ = false;
  context_.TryCancel();
}

void Stream::OnStart(bool ok) {
  if (!ok || outcome_) return Finish();
  open_for_writing_ = true;
  call_->Read(&incoming_, &on_read_);
}

void Stream::OnRead(bool ok) {
  if (ok && !Flatten(incoming_, frame_)) Cancel(absl::InternalError("a frame is unreadable"));
  incoming_.Clear();
  if (!ok || outcome_) return Finish();
  // Asking for the next frame first lets the broker send it while this one is handled.
  call_->Read(&incoming_, &on_read_);
  on_frame_(frame_);
}

void Stream::OnWrite(bool ok) {
  writing_ = false;
  // Reading goes on after a failed write: the broker's last frames say what became of the commands.
  if (!ok) open_for_writing_ = false;
}

void Stream::Finish() {
  open_for_writing_ = false;
  call_->Finish(&status_, &on_finish_);
}

void Stream::OnFinish() {
  finished_ = true;
  if (!outcome_) outcome_ = FromGrpc(status_);
}

}  // namespace hawser::client
