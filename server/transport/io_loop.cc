#include "server/transport/io_loop.h"

#include <pthread.h>

#include "base/cpu.h"
#include "server/budget/fair_share.h"
#include "server/outbox/outbox.h"

namespace hawser {

IoLoop::IoLoop(std::unique_ptr<grpc::ServerCompletionQueue> queue, Duration tick,
               size_t write_memory)
    : queue_(std::move(queue)),
      tick_(tick),
      write_memory_(write_memory),
      ready_list_(std::make_shared<ReadyList>(
          [this] { bell_.Set(queue_.get(), gpr_inf_past(GPR_CLOCK_MONOTONIC), &bell_); })) {}

void IoLoop::Add(std::unique_ptr<Call> call) {
  Call* added = call.get();
  calls_.emplace(added, std::move(call));
  added->Await();
}

void IoLoop::Start() {
  thread_ = std::thread([this] { Run(); });
  pthread_getcpuclockid(thread_.native_handle(), &cpu_clock_);
}

void IoLoop::Stop() {
  stop_.Set(queue_.get(), gpr_inf_past(GPR_CLOCK_MONOTONIC), &stop_);
  thread_.join();
}

Duration IoLoop::cpu_time() const { return CpuTime(cpu_clock_); }

size_t IoLoop::frame_size() const {
  return std::clamp(FairShare(write_memory_, copied_), 2 * kKiB, Outbox::kFrameSize);
}

void IoLoop::Run() {
  NameThisThread("hawser-io");
  now_ = Clock::now();
  Tick();
  for (;;) {
    void* tag = nullptr;
    bool ok = false;
    const auto outcome = queue_->AsyncNext(
        &tag, &ok, (turns_.empty() ? gpr_inf_future : gpr_inf_past)(GPR_CLOCK_MONOTONIC));
    if (outcome == grpc::CompletionQueue::SHUTDOWN) return;
    now_ = Clock::now();
    if (outcome == grpc::CompletionQueue::GOT_EVENT) Handle(tag, ok);
    if (outcome == grpc::CompletionQueue::TIMEOUT || now_ >= round_due_) RunRound();
    if (stopping_ && calls_.empty()) {
      ready_list_->Close();
      queue_->Shutdown();
    }
  }
}

void IoLoop::Handle(void* tag, bool ok) {
  if (tag == &bell_) {
    Flush();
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

void IoLoop::AwaitRound(void* tag) {
  // About what a write takes, so that reading and writing share a busy thread evenly.
  constexpr Duration kPatienceOfEach = std::chrono::microseconds(10);
  round_due_ = (turns_.empty() ? now_ : round_due_) + kPatienceOfEach;
  turns_.push_back(tag);
}

void IoLoop::RunRound() {
  for (void* tag : turns_) Handle(tag, true);
  turns_.clear();
}

void IoLoop::Flush() {
  for (const auto& outbox : ready_list_->Take()) {
    if (Outbox::Writer* writer = outbox->writer()) writer->Attend();
  }
  if (turns_.size() == 1) round_due_ = now_;  // A lone write holds up no input.
}

void IoLoop::Tick() {
  for (const auto& [call, owner] : calls_) call->Tick(now_);
  ticker_.Set(queue_.get(),
              gpr_time_from_nanos(std::chrono::nanoseconds(tick_).count(), GPR_TIMESPAN), &ticker_);
}

}  // namespace hawser
