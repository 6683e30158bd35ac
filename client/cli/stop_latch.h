#ifndef HAWSER_CLIENT_CLI_STOP_LATCH_H_
#define HAWSER_CLIENT_CLI_STOP_LATCH_H_

#include <functional>
#include <optional>
#include <thread>

#include "absl/status/status.h"
#include "base/mutex.h"

namespace hawser::cli {

// Holds the first reason for a long-running command to stop. SIGINT, SIGTERM and the closing of
// standard output's pipe each stop it with OK. Any thread may call it.
class StopLatch {
 public:
  // If the latch still exists a few seconds after a signal, the command is stuck, as on a pipe that
  // nobody reads. Then `on_stuck` is called on another thread, and should end the process.
  // REQUIRES: no other thread has started, so that all inherit the blocked signals.
  explicit StopLatch(std::function<void()> on_stuck);
  ~StopLatch();

  void Stop(const absl::Status& reason);
  absl::Status Wait();
  // Returns nothing if the deadline comes first.
  std::optional<absl::Status> WaitUntil(Time deadline);

 private:
  void Watch(const std::function<void()>& on_stuck);

  const int signal_fd_;
  const int destroyed_fd_;

  Mutex mu_;
  CondVar stopped_;
  std::optional<absl::Status> reason_ ABSL_GUARDED_BY(mu_);

  std::thread watcher_;
};

}  // namespace hawser::cli

#endif  // HAWSER_CLIENT_CLI_STOP_LATCH_H_
