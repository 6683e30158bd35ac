#include "base/units.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "base/text.h"

namespace hawser {
namespace {

std::string Compact(std::string_view text) {
  return absl::AsciiStrToLower(absl::StrReplaceAll(std::string(text), {{" ", ""}}));
}

std::string WithUnit(double value, std::string_view unit) {
  return value >= 999.5 ? fmt::format("{:.0f} {}", value, unit)
                        : fmt::format("{:.3g} {}", value, unit);
}

}  // namespace

absl::StatusOr<size_t> ParseSize(std::string_view text) {
  const std::map<std::string_view, double> units = {
      {"", 1},     {"b", 1},        {"k", 0x1p10}, {"kib", 0x1p10}, {"kb", 1e3}, {"m", 0x1p20},
      {"mb", 1e6}, {"mib", 0x1p20}, {"g", 0x1p30}, {"gib", 0x1p30}, {"gb", 1e9}};
  const std::string compact = Compact(text);
  const char* end = compact.data() + compact.size();
  double number = -1;
  const auto unit = units.find({std::from_chars(compact.data(), end, number).ptr, end});
  if (unit != units.end() && number >= 0 && number * unit->second < 0x1p60) {
    return static_cast<size_t>(number * unit->second);
  }
  return Error(Code::kInvalidArgument, "{} is not a size; write one like 512KiB or 64MiB",
               Quoted(text));
}

absl::StatusOr<Duration> ParseDuration(std::string_view text) {
  absl::Duration duration;
  if (absl::ParseDuration(absl::StrReplaceAll(Compact(text), {{"min", "m"}}), &duration) &&
      duration >= absl::ZeroDuration() && duration <= absl::Hours(24 * 365 * 50)) {
    return absl::ToChronoNanoseconds(duration);
  }
  return Error(Code::kInvalidArgument, "{} is not a duration; write one like 250ms, 30s, 5m or 2h",
               Quoted(text));
}

std::string FormatSize(double bytes) {
  for (const char* unit : {"B", "KiB", "MiB"}) {
    if (bytes < 1024) return WithUnit(bytes, unit);
    bytes /= 1024;
  }
  return WithUnit(bytes, "GiB");
}

std::string FormatSeconds(double seconds) {
  if (seconds <= 0) return "0 s";
  if (seconds < 0.9995e-3) return WithUnit(seconds * 1e6, "µs");
  if (seconds < 0.9995) return WithUnit(seconds * 1e3, "ms");
  if (seconds < 120) return WithUnit(seconds, "s");
  return seconds < 7200 ? WithUnit(seconds / 60, "min") : WithUnit(seconds / 3600, "h");
}

}  // namespace hawser
