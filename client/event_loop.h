#ifndef HAWSER_CLIENT_EVENT_LOOP_H_
#define HAWSER_CLIENT_EVENT_LOOP_H_

#include <atomic>
#include <functional>
#include <future>
#include <thread>
#include <vector>

#include "base/clock.h"
#include "base/mutex.h"
#include "grpcpp/alarm.h"
#include "grpcpp/completion_queue.h"

namespace hawser::client {

// A completion queue that one thread runs and any thread can wake. (gRPC's callback API would need
// no thread, but it is slower, and its pollers sleep through the first message after a pause.)
class EventLoop {
 public:
  // Every tag on the queue points to one of these.
  using Handler = std::function<void(bool ok)>;

  // Any thread may call these.

  bool IsCurrentThread() const { return std::this_thread::get_id() == thread_; }
  // Makes the present or next RunOnce return.
  void Wake() ABSL_LOCKS_EXCLUDED(mu_);
  // Runs `task` on the loop's thread and waits for it. Returns false if the loop has stopped.
  bool Call(std::function<void()> task) ABSL_LOCKS_EXCLUDED(mu_);

  // Only the loop's thread may call these.

  void AdoptCurrentThread() { thread_ = std::this_thread::get_id(); }
  grpc::CompletionQueue& queue() { return queue_; }
  // Handles one completion, unless the deadline comes first.
  void RunOnce(Time deadline);
  // Runs the tasks that are waiting and refuses any more. REQUIRES: no gRPC operation is pending.
  void Stop() ABSL_LOCKS_EXCLUDED(mu_);

 private:
  void SetAlarm() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void OnAlarm() ABSL_LOCKS_EXCLUDED(mu_);

  std::atomic<std::thread::id> thread_;
  grpc::CompletionQueue queue_;
  Handler on_alarm_ = [this](bool) { OnAlarm(); };

  Mutex mu_;
  grpc::Alarm alarm_ ABSL_GUARDED_BY(mu_);
  bool alarm_set_ ABSL_GUARDED_BY(mu_) = false;
  bool stopped_ ABSL_GUARDED_BY(mu_) = false;
  std::vector<std::packaged_task<void()>> tasks_ ABSL_GUARDED_BY(mu_);
};

}  // namespace hawser::client

#endif  // HAWSER_CLIENT_EVENT_LOOP_H_
