#ifndef HAWSER_METRICS_TRAFFIC_METER_H_
#define HAWSER_METRICS_TRAFFIC_METER_H_

#include <array>
#include <cstdint>

#include "base/clock.h"
#include "metrics/instruments.h"

namespace hawser {

// Rates a second.
struct Traffic {
  double messages_in = 0;
  double bytes_in = 0;
  double messages_out = 0;
  double bytes_out = 0;
};

// The recent traffic of one topic or connection, in 36 bytes and with no timer. It keeps the sums
// of two periods of about two seconds, the present one and the one before. One thread at a time may
// add, and any may read.
class TrafficMeter {
 public:
  void AddIn(Time now, uint64_t messages, uint64_t bytes) { Add(now, 0, messages, bytes); }
  void AddOut(Time now, uint64_t messages, uint64_t bytes) { Add(now, 2, messages, bytes); }

  Traffic Read(Time now) const {
    const int32_t age = PeriodsUntil(now);
    const double seconds = ToSeconds(kPeriod + now.time_since_epoch() % kPeriod);
    const auto rate = [&](size_t i) {
      return ((age <= 1 ? present_[i].Get() : 0) + (age <= 0 ? previous_[i].Get() : 0)) / seconds;
    };
    return {rate(0), rate(1), rate(2), rate(3)};
  }

 private:
  static constexpr Duration kPeriod{int64_t{1} << 31};  // Dividing by it is a shift.

  // Negative if another thread has added with a later time.
  int32_t PeriodsUntil(Time now) const {
    return static_cast<int32_t>(now.time_since_epoch() / kPeriod) - period_.Get();
  }

  void Add(Time now, size_t first, uint64_t messages, uint64_t bytes) {
    if (const int32_t age = PeriodsUntil(now); age > 0) {
      for (size_t i = 0; i < present_.size(); ++i) {
        previous_[i].Set(age == 1 ? present_[i].Get() : 0);
        present_[i].Set(0);
      }
      period_.Set(period_.Get() + age);
    }
    present_[first].Set(present_[first].Get() + static_cast<float>(messages));
    present_[first + 1].Set(present_[first + 1].Get() + static_cast<float>(bytes));
  }

  Cell<int32_t> period_;
  std::array<Cell<float>, 4> present_;  // In the order of Traffic.
  std::array<Cell<float>, 4> previous_;
};

}  // namespace hawser

#endif  // HAWSER_METRICS_TRAFFIC_METER_H_
