#include "server/channel/rails/ticks.h"

#include <cmath>
#include <utility>

namespace hawser::rails {

struct Ticks::Timer {
  ~Timer() { timers.Cancel(armed); }

  Timers& timers;
  const uint64_t id;
  const Duration period;
  StepKind& kind;
  Charge charge;
  Mutex mu;
  Timers::Id armed ABSL_GUARDED_BY(mu);
};

void Ticks::Start(const v1::RailsEffect::Timer& spec) {
  constexpr size_t kCost = 512;
  constexpr double kShortest = 0.001;
  constexpr double kLongest = 1e9;
  const std::shared_ptr<Timer> timer(new Timer{
      timers_, spec.id(), FromSeconds(std::fmin(std::fmax(spec.seconds(), kShortest), kLongest)),
      line_.process().names().Of(spec.channel(), "periodically"), Charge(account_)});
  if (const absl::Status room = timer->charge.Resize(kCost); !room.ok()) return line_.Fail(room);
  by_id_[spec.id()] = timer;
  Arm(timer, Clock::now() + timer->period);
}

void Ticks::Arm(const std::shared_ptr<Timer>& timer, Time due) {
  const MutexLock lock(timer->mu);
  timer->armed = timers_.At(due, [this, connection = std::weak_ptr(line_.agenda().Share(*this)),
                                  weak = std::weak_ptr(timer), &kind = timer->kind, due] {
    const auto alive = connection.lock();
    if (alive == nullptr || !line_.open()) return;
    line_.agenda().Post(line_.StepOf(kind), [this, weak, due] {
      if (const auto running = weak.lock(); running && line_.open()) Tick(running, due);
    });
  });
}

void Ticks::Tick(const std::shared_ptr<Timer>& timer, Time due) {
  v1::RailsCall call;
  call.set_tick(timer->id);
  line_.CallAndRecord(std::move(call), timer->kind, due);
  // Keeps the beat, and skips the ticks that were missed.
  Arm(timer, due + ((Clock::now() - due) / timer->period + 1) * timer->period);
}

}  // namespace hawser::rails
