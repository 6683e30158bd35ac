#ifndef HAWSER_BASE_LATENCIES_H_
#define HAWSER_BASE_LATENCIES_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "base/clock.h"

namespace hawser {

// Any number of durations in fixed memory, for percentiles that are right to 1%. Not synchronized.
class Latencies {
 public:
  void Add(Duration latency) {
    const auto nanoseconds = static_cast<uint64_t>(std::max<int64_t>(latency.count(), 0));
    const int shift = std::max(static_cast<int>(std::bit_width(nanoseconds)) - kBits - 1, 0);
    ++counts_[(static_cast<uint64_t>(shift) << kBits) + (nanoseconds >> shift)];
    ++count_;
    max_ = std::max(max_, latency);
  }

  uint64_t count() const { return count_; }

  // In seconds; 0 if there are none. A fraction of 1 gives the maximum.
  double Quantile(double fraction) const {
    auto left = static_cast<int64_t>(std::ceil(fraction * static_cast<double>(count_)));
    size_t bucket = 0;
    while ((left -= static_cast<int64_t>(counts_[bucket])) > 0) ++bucket;
    const size_t shift = std::max<size_t>(bucket >> kBits, 1) - 1;
    const Duration upper_end(((bucket - (shift << kBits) + 1) << shift) - 1);
    return ToSeconds(std::min(upper_end, max_));
  }

 private:
  static constexpr int kBits = 7;  // Each doubling has 2^kBits buckets.

  std::array<uint64_t, 64 << kBits> counts_{};
  uint64_t count_ = 0;
  Duration max_{};
};

}  // namespace hawser

#endif  // HAWSER_BASE_LATENCIES_H_
