#ifndef HAWSER_TEST_BENCH_UNARY_CALL_H_
#define HAWSER_TEST_BENCH_UNARY_CALL_H_

#include <memory>

#include "grpcpp/client_context.h"
#include "grpcpp/completion_queue.h"
#include "test/bench/driver.h"

namespace hawser::bench {

// A call that is under way, and its own tag on a completion queue.
template <typename Answer>
struct UnaryCall {
  // The next that has succeeded, or null at the deadline.
  static std::unique_ptr<UnaryCall> Await(grpc::CompletionQueue& queue, Time deadline) {
    void* tag = nullptr;
    bool ok = false;
    const gpr_timespec wait = gpr_time_from_nanos((deadline - Clock::now()).count(), GPR_TIMESPAN);
    if (queue.AsyncNext(&tag, &ok, wait) != grpc::CompletionQueue::GOT_EVENT) return nullptr;
    std::unique_ptr<UnaryCall> call(static_cast<UnaryCall*>(tag));
    if (!call->status.ok()) Fail(call->status.error_message());
    return call;
  }

  size_t connection;
  grpc::ClientContext context{};
  Answer answer{};
  grpc::Status status{};
};

}  // namespace hawser::bench

#endif  // HAWSER_TEST_BENCH_UNARY_CALL_H_
