#ifndef HAWSER_CLIENT_BACKOFF_H_
#define HAWSER_CLIENT_BACKOFF_H_

#include <algorithm>

#include "absl/random/random.h"
#include "base/clock.h"

namespace hawser::client {

// Pauses that double from `min` to `max`. Each is shortened by up to half at random, so that
// clients that were cut off together do not come back together.
class Backoff {
 public:
  Backoff(Duration min, Duration max) : min_(std::min(min, max)), max_(max), next_(min_) {}

  Duration Next() {
    const Duration pause = FromSeconds(ToSeconds(next_) * absl::Uniform(random_, 0.5, 1.0));
    next_ = std::min(2 * next_, max_);
    return pause;
  }

  void Reset() { next_ = min_; }

 private:
  const Duration min_;
  const Duration max_;
  Duration next_;
  absl::BitGen random_;
};

}  // namespace hawser::client

#endif  // HAWSER_CLIENT_BACKOFF_H_
