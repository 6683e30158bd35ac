#ifndef HAWSER_METRICS_RECENT_PEAK_H_
#define HAWSER_METRICS_RECENT_PEAK_H_

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/clock.h"
#include "metrics/instruments.h"

namespace hawser {

// The highest value of the last minute. Any thread may call it, but of two that record the first
// values of a second at once, one may be lost.
class RecentPeak {
 public:
  void Record(int64_t value, Time now) {
    const int64_t number = SecondOf(now);
    Second& second = seconds_[number % kSeconds];
    if (second.number.Get() == number) {
      second.peak.Raise(value);
    } else {
      second.peak.Set(value);
      second.number.Set(number);
    }
  }

  int64_t Read(Time now, Duration window = std::chrono::seconds(kSeconds - 1)) const {
    int64_t peak = 0;
    for (const Second& second : seconds_) {
      if (second.number.Get() >= SecondOf(now - window)) peak = std::max(peak, second.peak.Get());
    }
    return peak;
  }

 private:
  static constexpr int64_t kSeconds = 61;

  struct Second {
    Gauge number;
    Gauge peak;
  };

  static int64_t SecondOf(Time time) { return time.time_since_epoch() / std::chrono::seconds(1); }

  std::array<Second, kSeconds> seconds_;
};

}  // namespace hawser

#endif  // HAWSER_METRICS_RECENT_PEAK_H_
