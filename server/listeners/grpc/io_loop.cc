#include "server/listeners/grpc/io_loop.h"

#include <algorithm>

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
    const bool may_sleep = !thread_.has_round() && late_reads_.empty();
    const auto outcome = queue_->AsyncNext(
        &tag, &ok, (may_sleep ? gpr_inf_future : gpr_inf_past)(GPR_CLOCK_MONOTONIC));
    if (outcome == grpc::CompletionQueue::SHUTDOWN) return;
    thread_.SetNow(Clock::now());
    if (outcome == grpc::CompletionQueue::GOT_EVENT) Handle(tag, ok);
    WriteIfDue(outcome == grpc::CompletionQueue::GOT_EVENT);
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

void IoLoop::WriteIfDue(bool got_event) {
  // A poll that has read a ping or a window update brings no event either, though more input may be
  // waiting. So a large round takes several for proof, which cost far less than its writes.
  empty_polls_ =
      late_reads_.CountPoll(got_event, thread_.now()) || got_event ? 0 : empty_polls_ + 1;
  const bool idle = empty_polls_ > std::min<size_t>(thread_.round_size() / 16, 16);
  if (thread_.RunRoundIfDue(idle) || idle) late_reads_.FallDue(Clock::now());
}

void IoLoop::Tick() {
  for (const auto& [call, owner] : calls_) call->Tick();
  const std::chrono::nanoseconds tick = thread_.tick();
  ticker_.Set(queue_.get(), gpr_time_from_nanos(tick.count(), GPR_TIMESPAN), &ticker_);
}

}  // namespace hawser
