#ifndef HAWSER_CLIENT_RENEWAL_TIMER_H_
#define HAWSER_CLIENT_RENEWAL_TIMER_H_

#include <cstdint>

#include "absl/random/random.h"
#include "base/clock.h"

namespace hawser::client {

// Decides when one stream's token is renewed: each time that about 70% of what is left of its life
// has passed. So a source that hands out the same token until shortly before the end, or one that
// fails for a while, is asked again ever sooner. It belongs to the loop's thread.
class RenewalTimer {
 public:
  // Takes the broker's word on how long the stream has left, where 0 is for ever.
  void ExpiresIn(uint64_t milliseconds) {
    expires_ = Clock::now() + std::chrono::milliseconds(milliseconds);
    Schedule();
  }

  Time next() const { return next_; }
  // Says that an attempt has begun. No other is due until Schedule or ExpiresIn.
  void Started() { next_ = Time::max(); }

  void Schedule() {
    constexpr Duration kTooLate = std::chrono::milliseconds(100);
    const Time now = Clock::now();
    const Duration left = expires_ - now;
    next_ = Time::max();
    if (left < kTooLate) return;
    // At random, so that clients which connected together do not all ask together.
    const double share = absl::Uniform(absl::BitGen(), 0.6, 0.8);
    next_ = now + FromSeconds(share * ToSeconds(left));
  }

 private:
  Time expires_;
  Time next_ = Time::max();
};

}  // namespace hawser::client

#endif  // HAWSER_CLIENT_RENEWAL_TIMER_H_
