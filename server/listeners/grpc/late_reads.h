#ifndef HAWSER_SERVER_LISTENERS_GRPC_LATE_READS_H_
#define HAWSER_SERVER_LISTENERS_GRPC_LATE_READS_H_

#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"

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
  void FallDue() {
    StartDue();
    due_.swap(waiting_);
  }

  // After a poll that brought no event. Returns true if that poll was for these reads.
  bool CountPoll() {
    if (due_.empty()) return false;
    if (++polls_ == due_.size()) StartDue();
    return true;
  }

 private:
  void StartDue() {
    for (Start& start : due_) start();
    due_.clear();
    polls_ = 0;
  }

  std::vector<Start> waiting_;
  std::vector<Start> due_;
  size_t polls_ = 0;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_LISTENERS_GRPC_LATE_READS_H_
