#include "proto/traceparent.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "base/status.h"
#include "base/text.h"

namespace hawser {
namespace {

// The version, the trace's id, the parent span's id and the flags.
constexpr std::string_view kShape = "xx-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-xxxxxxxxxxxxxxxx-xx";
constexpr size_t kLongest = 128;

bool Fits(char shape, char given) {
  return shape == '-' ? given == '-' : absl::ascii_isxdigit(given) && !absl::ascii_isupper(given);
}

bool IsZero(std::string_view id) { return id.find_first_not_of('0') == std::string_view::npos; }

bool IsTraceparent(std::string_view text) {
  if (!std::ranges::equal(kShape, text.substr(0, kShape.size()), Fits) || text.starts_with("ff") ||
      IsZero(text.substr(3, 32)) || IsZero(text.substr(36, 16))) {
    return false;
  }
  // A later version may add fields.
  const std::string_view more = text.substr(kShape.size());
  return more.empty() ||
         (!text.starts_with("00") && more.front() == '-' && text.size() <= kLongest &&
          std::ranges::all_of(more, absl::ascii_isgraph));
}

}  // namespace

absl::Status ValidateTraceparent(std::string_view text) {
  if (IsTraceparent(text)) return absl::OkStatus();
  return Error(Code::kInvalidArgument,
               "traceparent {} is not 00-TRACE-SPAN-FLAGS, with 32, 16 and 2 lower-case hex digits "
               "and neither id zero",
               Quoted(text));
}

}  // namespace hawser
