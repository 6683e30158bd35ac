#include "test/bench/grpc_library_driver.h"

#include "client/dial.h"
#include "fmt/core.h"

namespace hawser::bench {
namespace {

std::string_view View(const grpc::Slice& slice) {
  return {reinterpret_cast<const char*>(slice.begin()), slice.size()};
}

}  // namespace

void GrpcLibraryDriver::Connect(size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const client::Endpoint endpoint{fmt::format("127.0.0.1:{}", port_of_(streams_.size()))};
    Stream& stream = streams_.emplace_back();
    stream.call = grpc::GenericStub(client::Dial(endpoint)->channel)
                      .PrepareCall(&stream.context, "/hawser.v1.Broker/Open", &queue_);
    stream.call->StartCall(Tag(streams_.size() - 1, kStarted));
    ++unconfirmed;
  }
}

void GrpcLibraryDriver::Poll(Time deadline) {
  for (const size_t connection : std::exchange(dirty_, {})) Write(connection);
  void* tag = nullptr;
  bool ok = false;
  gpr_timespec wait = gpr_time_from_nanos((deadline - Clock::now()).count(), GPR_TIMESPAN);
  // A bound on the events, so that a stream of them cannot keep the caller from its clock.
  for (int i = 0; i < 256 && queue_.AsyncNext(&tag, &ok, wait) == grpc::CompletionQueue::GOT_EVENT;
       ++i) {
    wait = gpr_inf_past(GPR_CLOCK_MONOTONIC);
    if (!ok) Fail("a stream ended");
    const auto number = reinterpret_cast<uintptr_t>(tag);
    Handle(number / 4, static_cast<Operation>(number % 4));
  }
}

Frames& GrpcLibraryDriver::Outgoing(size_t connection) {
  if (streams_[connection].outgoing.empty()) dirty_.push_back(connection);
  return streams_[connection].outgoing;
}

void GrpcLibraryDriver::Write(size_t connection) {
  Stream& stream = streams_[connection];
  if (stream.writing || stream.outgoing.empty()) return;
  stream.writing = true;
  const grpc::Slice slice(stream.outgoing.Take());
  stream.call->Write(grpc::ByteBuffer(&slice, 1), Tag(connection, kWritten));
}

void GrpcLibraryDriver::Handle(size_t connection, Operation operation) {
  Stream& stream = streams_[connection];
  if (operation == kRead) {
    read_time = Clock::now();
    if (!stream.incoming.Dump(&slices_).ok()) Fail("unreadable frame");
    frame_.clear();
    for (size_t i = 0; slices_.size() > 1 && i < slices_.size(); ++i) frame_ += View(slices_[i]);
    OnFrame(connection, slices_.size() == 1 ? View(slices_[0]) : frame_);
    slices_.clear();
    stream.incoming.Clear();
  } else {
    stream.writing = false;
    Write(connection);
  }
  if (operation != kWritten) stream.call->Read(&stream.incoming, Tag(connection, kRead));
}

}  // namespace hawser::bench
