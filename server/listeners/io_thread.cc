#include "server/listeners/io_thread.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "base/cpu.h"
#include "server/budget/fair_share.h"
#include "server/listeners/pump.h"

namespace hawser {

void IoThread::Start(std::function<void()> event_loop) {
  thread_ = std::thread([this, event_loop = std::move(event_loop)] {
    NameThisThread("hawser-io");
    SetNow(Clock::now());
    event_loop();
  });
  pthread_getcpuclockid(thread_.native_handle(), &cpu_clock_);
}

TransportStats IoThread::Read() const {
  return {.io = {{std::string(options_.listener), {1, ToSeconds(CpuTime(cpu_clock_))}}},
          .delivered = delivered.Get(),
          .frames_sent = frames_sent.Get(),
          .bytes_sent = bytes_sent.Get(),
          .delivery_delay = delivery_delay.Read()};
}

void IoThread::OnRing() {
  for (const auto& outbox : ready_list_->Take()) {
    if (Outbox::Writer* writer = outbox->writer()) writer->OnWake();
  }
  if (round_.size() == 1) round_due_ = now_;  // A lone write holds up no input.
}

bool IoThread::RunRoundIfDue(bool idle, absl::FunctionRef<void()> after_each) {
  if (round_.empty() || (!idle && now_ < round_due_)) return false;
  for (size_t left = round_.size(); left > 0; --left) {
    ++turns_;
    if (Pump* pump = round_.Pop()) {
      pump->OnRound();
      after_each();
    }
  }
  return true;
}

Duration IoThread::tick() const {
  return std::min<Duration>(options_.heartbeat / 4, std::chrono::seconds(1));
}

size_t IoThread::JoinRound(Pump& pump) {
  // Time enough to read a frame from each of the round's streams, and to run it.
  constexpr Duration kPatienceOfEach = std::chrono::microseconds(40);
  round_due_ = (round_.empty() ? now_ : round_due_) + kPatienceOfEach;
  round_.Push(&pump);
  return turns_ + round_.size() - 1;
}

size_t IoThread::frame_size() const {
  return std::clamp(FairShare(options_.write_memory, copied_), 2 * kKiB, Outbox::kFrameSize);
}

}  // namespace hawser
