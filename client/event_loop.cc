#include "client/event_loop.h"

#include <chrono>
#include <utility>

#include "grpc/support/time.h"

namespace hawser::client {
namespace {

gpr_timespec ToTimespec(Time deadline) {
  if (deadline == Time::max()) return gpr_inf_future(GPR_CLOCK_MONOTONIC);
  return gpr_time_from_nanos(std::chrono::nanoseconds(deadline - Clock::now()).count(),
                             GPR_TIMESPAN);
}

}  // namespace

void EventLoop::Wake() {
  if (IsCurrentThread()) return;
  MutexLock lock(mu_);
  if (!stopped_) SetAlarm();
}

bool EventLoop::Call(std::function<void()> task) {
  if (IsCurrentThread()) {
    task();
    return true;
  }
  std::future<void> done;
  {
    MutexLock lock(mu_);
    if (stopped_) return false;
    done = tasks_.emplace_back(std::move(task)).get_future();
    SetAlarm();
  }
  done.get();
  return true;
}

void EventLoop::RunOnce(Time deadline) {
  void* tag = nullptr;
  bool ok = false;
  if (queue_.AsyncNext(&tag, &ok, ToTimespec(deadline)) == grpc::CompletionQueue::GOT_EVENT) {
    (*static_cast<Handler*>(tag))(ok);
  }
}

void EventLoop::Stop() {
  {
    MutexLock lock(mu_);
    stopped_ = true;
  }
  queue_.Shutdown();
  void* tag = nullptr;
  bool ok = false;
  while (queue_.Next(&tag, &ok)) (*static_cast<Handler*>(tag))(ok);
  thread_ = std::thread::id();  // A later thread may be given the same id.
}

void EventLoop::SetAlarm() {
  if (std::exchange(alarm_set_, true)) return;
  // A deadline of "now" would be rounded up to the next millisecond.
  alarm_.Set(&queue_, gpr_inf_past(GPR_CLOCK_MONOTONIC), &on_alarm_);
}

void EventLoop::OnAlarm() {
  std::vector<std::packaged_task<void()>> tasks;
  {
    MutexLock lock(mu_);
    alarm_set_ = false;
    tasks.swap(tasks_);
  }
  for (auto& task : tasks) task();
}

}  // namespace hawser::client
