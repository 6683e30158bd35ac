#include "server/codec/retention.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "base/units.h"
#include "proto/topic.h"

namespace hawser {
namespace {

absl::StatusOr<std::pair<Duration, std::string>> ParseRule(std::string_view rule) {
  constexpr Duration kLongest = std::chrono::years(10);
  const size_t equals = rule.rfind('=');
  if (equals == std::string_view::npos) {
    return Error(Code::kInvalidArgument, "{} is not PATTERN=TIME, such as 'driver.*=24h'",
                 Quoted(rule));
  }
  const std::string_view pattern = rule.substr(0, equals);
  HAWSER_RETURN_IF_ERROR(ValidatePattern(pattern));
  const absl::StatusOr<Duration> time = ParseDuration(rule.substr(equals + 1));
  HAWSER_RETURN_IF_ERROR(time.status());
  if (*time < std::chrono::milliseconds(1) || *time > kLongest) {
    return Error(Code::kInvalidArgument, "the time in {} is not between 1ms and ten years",
                 Quoted(rule));
  }
  return std::pair(*time, std::string(pattern));
}

}  // namespace

absl::Status Retention::Validate(std::string_view rule) { return ParseRule(rule).status(); }

Retention::Retention(const std::vector<std::string>& rules) {
  for (const std::string& rule : rules) rules_.push_back(ParseRule(rule).value());
  std::ranges::sort(rules_, std::greater());
}

Duration Retention::Find(std::string_view topic) const {
  const auto rule =
      std::ranges::find_if(rules_, [&](const auto& each) { return Covers(each.second, topic); });
  return rule == rules_.end() ? Duration() : rule->first;
}

}  // namespace hawser
