#include "server/dispatcher/unary_outcome.h"

#include <algorithm>

#include "base/status.h"

namespace hawser {
namespace {

// A gRPC client takes 8 KiB of trailers.
constexpr size_t kLongestLists = 6000;

// The publications that failed for one cause.
struct Failure {
  absl::Status cause;
  std::vector<std::pair<size_t, size_t>> ranges;  // First and last.
};

absl::Status Describe(const std::vector<Failure>& failures, size_t published, size_t total) {
  std::string text =
      fmt::format("{} of {} messages were published, all but these", published, total);
  for (const auto& [cause, ranges] : failures) {
    text += ". publications[";
    for (const auto& [first, last] : ranges) {
      if (text.back() != '[') text += ',';
      if (text.size() > kLongestLists) {
        text += fmt::format("and some from {} on", first);
        break;
      }
      text += first == last ? std::to_string(first) : fmt::format("{}-{}", first, last);
    }
    text += "]: " + MessageOf(cause);
    if (text.size() > kLongestLists + 1000) break;
  }
  // Not the causes' own code, which would invite the caller to send everything again.
  return absl::UnknownError(text);
}

}  // namespace

absl::StatusOr<std::vector<Position>> UnaryOutcome(std::span<const MessageLog::Group> groups) {
  std::vector<Position> positions;
  std::vector<Failure> failures;
  size_t total = 0;
  for (const auto& [publications, first] : groups) {
    const size_t start = std::exchange(total, total + publications.size());
    if (first.ok()) {
      for (size_t i = 0; i < publications.size(); ++i)
        positions.push_back({first->epoch, first->offset + i});
      continue;
    }
    auto failure = std::ranges::find(failures, first.status(), &Failure::cause);
    if (failure == failures.end()) failure = failures.insert(failure, {first.status()});
    if (failure->ranges.empty() || failure->ranges.back().second + 1 != start) {
      failure->ranges.emplace_back(start, start);
    }
    failure->ranges.back().second = total - 1;
  }
  if (failures.empty()) return positions;
  if (positions.empty() && failures.size() == 1) return failures.front().cause;
  return Describe(failures, positions.size(), total);
}

}  // namespace hawser
