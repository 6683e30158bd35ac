#ifndef HAWSER_BASE_UNITS_H_
#define HAWSER_BASE_UNITS_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/clock.h"

namespace hawser {

inline constexpr size_t kKiB = 1024;
inline constexpr size_t kMiB = 1024 * kKiB;

// Reads "512", "64KiB", "1.5 MB" and the like. K, M and G alone are powers of 1024.
absl::StatusOr<size_t> ParseSize(std::string_view text);

// Reads "250ms", "5m", "1h30m" and the like. Only 0 may go without a unit.
absl::StatusOr<Duration> ParseDuration(std::string_view text);

// For people: three significant digits, as in "1.5 MiB" and "50 ms".
std::string FormatSize(double bytes);
std::string FormatSeconds(double seconds);

}  // namespace hawser

#endif  // HAWSER_BASE_UNITS_H_
