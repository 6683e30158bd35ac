#include "server/listeners/grpc/io_loop.h"

namespace hawser {

IoLoop::IoLoop(std::unique_ptr<grpc::ServerCompletionQueue> queue, const IoThread::Options& options)
    : queue_(std::move(queue)), thread_(options, [this] {
        bell_.Set(queue_.get(), gpr_inf_past(GPR_CLOCK_MONOTONIC), &bell_);
      }) {}

void IoLoop::Add(std::unique_ptr<Call> call) {
  Call* added = call.get();
  calls_.emplace(added, std::move(call));
  added->Await();
}

void IoLoop::Start() {
  thread_.Start([this] { Run(); });
}

void IoLoop::Stop() {
  stop_.Set(queue_.get(), gpr_inf_past(GPR_CLOCK_MONOTONIC), &stop_);
  thread_.Join();
}

void IoLoop::Run() {
  Tick();
  for (;;) {
    void* tag = nullptr;
    bool ok = false;
    const auto outcome = queue_->AsyncNext(
        &tag, &ok, (thread_.has_round() ? gpr_inf_past : gpr_inf_future)(GPR_CLOCK_MONOTONIC));
    if (outcome == grpc::CompletionQueue::SHUTDOWN) return;
    thread_.SetNow(Clock::now());
    if (outcome == grpc::CompletionQueue::GOT_EVENT) Handle(tag, ok);
    thread_.RunRoundIfDue(/*idle=*/outcome == grpc::CompletionQueue::TIMEOUT);
    if (stopping_ && calls_.empty()) {
      thread_.StopRinging();
      queue_->Shutdown();
    }
  }
}

void IoLoop::Handle(void* tag, bool ok) {
  if (tag == &bell_) {
    thread_.OnRing();
  } else if (tag == &ticker_) {
    if (!stopping_) Tick();
  } else if (tag == &stop_) {
    stopping_ = true;
    ticker_.Cancel();
  } else {
    auto& [call, done] = *static_cast<Call::Operation*>(tag);
    done(ok);
    if (--call->outstanding_ == 0) calls_.erase(calls_.find(call));
  }
}

void IoLoop::Tick() {
  for (const auto& [call, owner] : calls_) call->Tick();
  const std::chrono::nanoseconds tick = thread_.tick();
  ticker_.Set(queue_.get(), gpr_time_from_nanos(tick.count(), GPR_TIMESPAN), &ticker_);
}

}  // namespace hawser
