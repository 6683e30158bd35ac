#include "server/executor/timers.h"

#include "base/cpu.h"

namespace hawser {

Timers::Timers() : thread_([this] { Run(); }) {}

Timers::Id Timers::At(Time time, absl::AnyInvocable<void()> function) {
  const MutexLock lock(mu_);
  const auto timer = due_.emplace(Id(time, next_number_++), std::move(function)).first;
  if (timer == due_.begin()) changed_.Signal();
  return timer->first;
}

void Timers::Every(Duration period, absl::AnyInvocable<void()> function) {
  At(Clock::now() + period, [this, period, function = std::move(function)]() mutable {
    function();
    Every(period, std::move(function));
  });
}

void Timers::Cancel(Id id) {
  const MutexLock lock(mu_);
  due_.erase(id);
}

void Timers::Stop() {
  {
    const MutexLock lock(mu_);
    stopping_ = true;
    changed_.Signal();
  }
  if (thread_.joinable()) thread_.join();
}

void Timers::Run() {
  NameThisThread("hawser-timers");
  const MutexLock lock(mu_);
  while (!stopping_) {
    if (due_.empty()) {
      changed_.Wait(mu_);
    } else if (const Time next = due_.begin()->first.first; next > Clock::now()) {
      changed_.WaitUntil(mu_, next);
    } else {
      auto timer = due_.extract(due_.begin());
      mu_.Unlock();
      timer.mapped()();
      timer = {};
      mu_.Lock();
    }
  }
}

}  // namespace hawser
