#ifndef HAWSER_SERVER_LISTENERS_GRPC_LATE_READS_H_
#define HAWSER_SERVER_LISTENERS_GRPC_LATE_READS_H_

#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "base/clock.h"

namespace hawser {

// The reads that a saturated I/O thread puts off until its next round is over. Its loop owns it.
//
// If gRPC is asked for a message that has not come, it at once sends a window update, in a write of
// its own. That doubles the writes for clients who send a frame at a time. If the message is there
// already, the update travels with the next frame. So these reads start only when the loop has
// polled once for each of them, since gRPC takes in one socket's bytes at each poll.
class LateReads {
 public:
  using Start = absl::AnyInvocable<void()>;

  void Add(Start start) { waiting_.push_back(std::move(start)); }
  // Unless it is, the loop must not sleep.
  bool empty() const { return waiting_.empty() && due_.empty(); }

  // After a round, or when there is none to wait for.
  void FallDue(Time now) {
    StartDue();
    due_.swap(waiting_);
    deadline_ = now + due_.size() * kPatienceOfEach;
  }

  // After each poll. Returns true if reads were due, so that the poll says nothing of other input.
  bool CountPoll(bool got_event, Time now) {
    if (due_.empty()) return false;
    if (!got_event) ++polls_;
    if (polls_ == due_.size() || now >= deadline_) StartDue();
    return true;
  }

 private:
  // For a thread that other calls keep so busy that no poll is empty.
  static constexpr Duration kPatienceOfEach = std::chrono::microseconds(100);

  void StartDue() {
    for (Start& start : due_) start();
    due_.clear();
    polls_ = 0;
  }

  std::vector<Start> waiting_;
  std::vector<Start> due_;
  size_t polls_ = 0;
  Time deadline_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_LISTENERS_GRPC_LATE_READS_H_
