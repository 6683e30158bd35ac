#ifndef HAWSER_BASE_CLOCK_H_
#define HAWSER_BASE_CLOCK_H_

#include <algorithm>
#include <chrono>

namespace hawser {

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Duration = Clock::duration;

constexpr double ToSeconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

constexpr Duration FromSeconds(double seconds) {
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds));
}

constexpr int64_t ToMilliseconds(Duration duration) {
  return std::chrono::duration_cast<std::chrono::milliseconds>(duration).count();
}

inline double UnixSeconds() {
  return ToSeconds(std::chrono::system_clock::now().time_since_epoch());
}

// A time that is more than a century away counts as a century away, so that it cannot overflow.
inline Time TimeOfUnixSeconds(double seconds) {
  constexpr double kCentury = 3e9;
  return Clock::now() + FromSeconds(std::clamp(seconds - UnixSeconds(), -kCentury, kCentury));
}

inline int64_t UnixMilliseconds() {
  return ToMilliseconds(std::chrono::system_clock::now().time_since_epoch());
}

}  // namespace hawser

#endif  // HAWSER_BASE_CLOCK_H_
