#include "server/channel/remote/call.h"

#include <algorithm>
#include <thread>

#include "fmt/core.h"
#include "grpcpp/generic/generic_stub.h"
#include "grpcpp/impl/codegen/proto_utils.h"

namespace hawser {

using google::protobuf::Message;
using Protobuf = grpc::SerializationTraits<Message>;

namespace {

gpr_timespec ToGrpc(Time time) {
  return gpr_time_from_nanos(std::chrono::nanoseconds(time - Clock::now()).count(), GPR_TIMESPAN);
}

}  // namespace

struct BackendCall::State {
  bool Await(gpr_timespec time) {
    void* tag = nullptr;
    bool ok = false;
    over = over || queue.AsyncNext(&tag, &ok, time) == grpc::CompletionQueue::GOT_EVENT;
    return over;
  }

  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  std::unique_ptr<grpc::GenericClientAsyncResponseReader> reader;
  grpc::ByteBuffer response;
  grpc::Status status;
  bool over = false;
};

BackendCall::BackendCall(const std::shared_ptr<grpc::Channel>& channel, std::string_view method,
                         const Message& request, const Terms& terms)
    : deadline_(terms.deadline), state_(std::make_unique<State>()) {
  grpc::ByteBuffer bytes;
  bool own_buffer = false;
  Protobuf::Serialize(request, &bytes, &own_buffer);
  state_->context.set_deadline(ToGrpc(deadline_));
  if (!terms.traceparent.empty()) {
    state_->context.AddMetadata("traceparent", std::string(terms.traceparent));
  }
  state_->reader = grpc::GenericStub(channel).PrepareUnaryCall(
      &state_->context, fmt::format("/hawser.v1.ChannelBackend/{}", method), bytes, &state_->queue);
  state_->reader->StartCall();
  state_->reader->Finish(&state_->response, &state_->status, state_.get());
}

BackendCall::~BackendCall() {
  if (state_->over) return;
  Cancel();
  if (state_->Await(ToGrpc(Clock::now() + std::chrono::milliseconds(20)))) return;
  // gRPC needs the state until the write ends. Only calls that are in that one write get here.
  std::thread([state = std::move(state_)] {
    state->Await(gpr_inf_future(GPR_CLOCK_MONOTONIC));
  }).detach();
}

bool BackendCall::Await(Time time) {
  return state_->Await(ToGrpc(std::min(time, deadline_))) || Clock::now() >= deadline_;
}

grpc::Status BackendCall::Finish(Message& response) {
  if (!state_->over) return {grpc::DEADLINE_EXCEEDED, "Deadline Exceeded"};
  return state_->status.ok() ? Protobuf::Deserialize(&state_->response, &response) : state_->status;
}

void BackendCall::Cancel() { state_->context.TryCancel(); }

}  // namespace hawser
