#ifndef HAWSER_SERVER_DISPATCHER_RATE_LIMIT_H_
#define HAWSER_SERVER_DISPATCHER_RATE_LIMIT_H_

#include <algorithm>

#include "base/clock.h"
#include "server/limits.h"

namespace hawser {

// --max-command-rate for one connection: a token bucket that holds one second's worth. Not
// synchronized.
class RateLimit {
 public:
  // Each frame is judged by when it arrived, so that time in the queue earns it nothing. A rate of
  // 0 is no limit.
  void Advance(Time now, int per_second) {
    rate_ = per_second;
    if (rate_ == 0) return;
    tokens_ = std::min(rate_, tokens_ + rate_ * ToSeconds(now - last_));
    last_ = now;
  }

  bool Take() {
    if (rate_ == 0) return true;
    if (tokens_ < 1) return false;
    --tokens_;
    return true;
  }

  // The same, as a command's error.
  absl::Status Check() {
    if (Take()) return absl::OkStatus();
    return Limit("max-command-rate")
        .Exceeded("this connection sends more than {} commands a second", static_cast<int>(rate_));
  }

 private:
  double rate_ = 0;
  double tokens_ = 0;
  Time last_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_RATE_LIMIT_H_
