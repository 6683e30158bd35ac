#ifndef HAWSER_SERVER_EXECUTOR_SERIAL_QUEUE_H_
#define HAWSER_SERVER_EXECUTOR_SERIAL_QUEUE_H_

#include <list>
#include <memory>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "base/clock.h"
#include "base/fifo.h"
#include "metrics/instruments.h"
#include "server/executor/job.h"

namespace hawser {

// One connection's jobs, which run one at a time and in order. Shared by the connection and, while
// it has work, the executor, whose lock guards the private members.
class SerialQueue {
 public:
  // A worker calls `on_resume`, holding no lock, when a pause ends. Without it there are no pauses.
  explicit SerialQueue(uint64_t id, absl::AnyInvocable<void()> on_resume = nullptr)
      : id_(id), on_resume_(std::move(on_resume)) {}

  // Any thread may ask these.

  // Commands waiting.
  int64_t length() const { return length_.Get(); }
  // When the job that runs, or is next, was submitted. It means nothing if there is none.
  Time front_arrival() const { return front_arrival_.Get(); }
  // Memory held by the jobs that wait or run.
  size_t bytes() const { return bytes_.Get(); }
  // True from a Submit that found this queue or the whole executor full, until there is room again
  // or, at the latest, this queue is empty. Its owner should read no commands meanwhile.
  bool paused() const { return paused_.Get(); }

 private:
  friend class Executor;

  struct Entry {
    std::unique_ptr<Job> job;
    Time submitted;
    uint32_t waiting = 0;               // Its commands that have not started.
    std::list<Time>::iterator arrival;  // Valid while waiting > 0.
  };

  const uint64_t id_;
  absl::AnyInvocable<void()> on_resume_;
  Fifo<Entry> entries_;
  Gauge length_;
  Cell<Time> front_arrival_;
  Cell<size_t> bytes_;
  Job::Step step_;          // The next, while scheduled_.
  bool scheduled_ = false;  // It is in a lane, or with a worker.
  Cell<bool> paused_;
  int suspensions_ = 0;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_EXECUTOR_SERIAL_QUEUE_H_
