#ifndef HAWSER_CLIENT_RESTORE_TIMER_H_
#define HAWSER_CLIENT_RESTORE_TIMER_H_

#include <algorithm>

#include "absl/status/status.h"
#include "base/clock.h"
#include "client/backoff.h"
#include "client/options.h"
#include "hawser/v1/broker.pb.h"

namespace hawser::client {

// Decides whether a subscription or an instance that the broker did not take back is tried again,
// and when. It belongs to the loop's thread.
class RestoreTimer {
 public:
  explicit RestoreTimer(const Options& options)
      : backoff_(options.min_backoff, options.max_backoff), patience_(options.offline_timeout) {}

  // For a new stream, and for each restore that works.
  void Progressed() {
    backoff_.Reset();
    give_up_ = Clock::now() + patience_;
  }

  // Takes a restore's failure. If it returns true, next() says when to send that restore again.
  bool Retry(const absl::Status& status, const v1::Reply& reply) {
    if (absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status)) {
      // A channel's backend, or Redis, is in trouble. That is no verdict on this client, nor on the
      // restores that the limit refuses because this one was sent again.
      give_up_ = Clock::now() + patience_;
      Schedule();
    } else if (reply.error().transient() && Clock::now() < give_up_) {
      Schedule(std::chrono::seconds(1));  // A command rate allows a second's worth at a time.
    } else {
      return false;
    }
    return true;
  }

  // Has a round of restores come, no sooner than that.
  void Schedule(Duration at_least = {}) {
    if (next_ == Time::max()) next_ = Clock::now() + backoff_.Next();
    next_ = std::max(next_, Clock::now() + at_least);
  }

  Time next() const { return next_; }
  // Says that all the restores which are due have been sent.
  void Sent() { next_ = Time::max(); }

 private:
  Backoff backoff_;
  const Duration patience_;
  Time give_up_;
  Time next_ = Time::max();
};

}  // namespace hawser::client

#endif  // HAWSER_CLIENT_RESTORE_TIMER_H_
