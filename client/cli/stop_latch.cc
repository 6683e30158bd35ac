#include "client/cli/stop_latch.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>
#include <iterator>
#include <utility>

#include "base/logging.h"

namespace hawser::cli {
namespace {

constexpr int kGraceMilliseconds = 3000;

int CatchSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signalfd(-1, &signals, SFD_CLOEXEC);
}

}  // namespace

StopLatch::StopLatch(std::function<void()> on_stuck)
    : signal_fd_(CatchSignals()), destroyed_fd_(eventfd(0, EFD_CLOEXEC)) {
  HAWSER_CHECK(signal_fd_ >= 0 && destroyed_fd_ >= 0);
  watcher_ = std::thread([this, on_stuck = std::move(on_stuck)] { Watch(on_stuck); });
}

StopLatch::~StopLatch() {
  eventfd_write(destroyed_fd_, 1);
  watcher_.join();
  close(destroyed_fd_);
  close(signal_fd_);
}

void StopLatch::Stop(const absl::Status& reason) {
  MutexLock lock(mu_);
  if (!reason_) reason_ = reason;
  stopped_.SignalAll();
}

absl::Status StopLatch::Wait() {
  MutexLock lock(mu_);
  while (!reason_) stopped_.Wait(mu_);
  return *reason_;
}

std::optional<absl::Status> StopLatch::WaitUntil(Time deadline) {
  const MutexLock lock(mu_);
  while (!reason_ && stopped_.WaitUntil(mu_, deadline)) {
  }
  return reason_;
}

void StopLatch::Watch(const std::function<void()>& on_stuck) {
  pollfd watched[] = {
      {.fd = destroyed_fd_, .events = POLLIN},
      {.fd = signal_fd_, .events = POLLIN},
      {.fd = STDOUT_FILENO, .events = 0},  // Errors and hang-ups are reported unasked.
  };
  TEMP_FAILURE_RETRY(poll(watched, std::size(watched), -1));
  Stop(absl::OkStatus());
  TEMP_FAILURE_RETRY(poll(watched, 2, -1));
  if (TEMP_FAILURE_RETRY(poll(watched, 1, kGraceMilliseconds)) == 0) on_stuck();
}

}  // namespace hawser::cli
