#ifndef HAWSER_METRICS_INSTRUMENTS_H_
#define HAWSER_METRICS_INSTRUMENTS_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <numeric>

#include "base/clock.h"

// What the broker's threads record into. Any thread may write or read them, and none ever waits.
namespace hawser {

// A counter or a gauge. It orders no other memory.
template <typename T>
class Cell {
 public:
  T Get() const { return value_.load(std::memory_order_relaxed); }
  void Set(T value) { value_.store(value, std::memory_order_relaxed); }
  void Add(T amount = 1) { value_.fetch_add(amount, std::memory_order_relaxed); }
  void Subtract(T amount = 1) { value_.fetch_sub(amount, std::memory_order_relaxed); }

  // Sets the value if that makes it greater, and returns the result.
  T Raise(T value) {
    T seen = Get();
    while (seen < value && !value_.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
    }
    return std::max(seen, value);
  }

 private:
  std::atomic<T> value_{};
};

using Counter = Cell<uint64_t>;
using Gauge = Cell<int64_t>;

// Upper bounds in seconds, shared by every histogram. One more bucket takes the rest.
inline constexpr std::array kBucketBounds = {1e-5,   2.5e-5, 5e-5, 1e-4,  2.5e-4, 5e-4, 1e-3,
                                             2.5e-3, 5e-3,   0.01, 0.025, 0.05,   0.1,  0.25,
                                             0.5,    1.0,    2.5,  5.0,   10.0,   30.0, 60.0};

// A histogram as it was read. The count is derived from the buckets, so the two always agree.
struct Distribution {
  uint64_t count() const { return std::accumulate(buckets.begin(), buckets.end(), uint64_t{0}); }
  double mean() const { return count() > 0 ? sum / static_cast<double>(count()) : 0; }

  Distribution operator-(const Distribution& earlier) const {
    Distribution since{.sum = sum - earlier.sum};
    for (size_t i = 0; i < buckets.size(); ++i) since.buckets[i] = buckets[i] - earlier.buckets[i];
    return since;
  }

  Distribution& operator+=(const Distribution& other) {
    for (size_t i = 0; i < buckets.size(); ++i) buckets[i] += other.buckets[i];
    sum += other.sum;
    return *this;
  }

  std::array<uint64_t, kBucketBounds.size() + 1> buckets{};  // Not cumulative.
  double sum = 0;
};

class Histogram {
 public:
  void Observe(Duration value, uint64_t times = 1) {
    const double seconds = ToSeconds(std::max(value, Duration::zero()));
    size_t bucket = 0;
    while (bucket < kBucketBounds.size() && seconds > kBucketBounds[bucket]) ++bucket;
    buckets_[bucket].Add(times);
    sum_.Add(seconds * static_cast<double>(times));
  }

  Distribution Read() const {
    Distribution read{.sum = sum_.Get()};
    for (size_t i = 0; i < buckets_.size(); ++i) read.buckets[i] = buckets_[i].Get();
    return read;
  }

 private:
  std::array<Counter, kBucketBounds.size() + 1> buckets_;
  Cell<double> sum_;
};

}  // namespace hawser

#endif  // HAWSER_METRICS_INSTRUMENTS_H_
