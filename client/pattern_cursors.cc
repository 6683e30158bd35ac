#include "client/pattern_cursors.h"

#include <algorithm>

#include "proto/topic.h"

namespace hawser::client {

void PatternCursors::Add(std::string_view pattern, const Start& start) {
  ++next_rank_.second;
  patterns_.try_emplace(pattern, Pattern{.start = start, .rank = next_rank_});
}

void PatternCursors::OnCursor(std::string_view pattern, std::string_view value) {
  if (pattern.empty()) {
    live_.value = value;
  } else if (const auto found = patterns_.find(pattern);
             found != patterns_.end() && found->second.phase == Phase::kReplaying) {
    found->second.start = Cursor{std::string(value)};
  }
}

bool PatternCursors::OnCaughtUp(std::string_view pattern) {
  const auto found = patterns_.find(pattern);
  if (found == patterns_.end() || found->second.phase == Phase::kAway) return false;
  found->second.phase = Phase::kLive;  // Its cursor is further on in this frame.
  return true;
}

std::vector<std::string> PatternCursors::SharingGapOf(std::string_view pattern) {
  std::vector<std::string> names;
  for (auto& [name, other] : patterns_) {
    if (other.phase != Phase::kAway || other.shared_a_gap || name == pattern ||
        !Overlap(name, pattern))
      continue;
    other.shared_a_gap = true;
    names.push_back(name);
  }
  return names;
}

void PatternCursors::Lose() {
  for (auto& [name, pattern] : patterns_) {
    pattern.shared_a_gap = false;
    if (std::exchange(pattern.phase, Phase::kAway) == Phase::kLive) pattern.start = live_;
  }
  next_rank_ = {next_rank_.first - 1, 0};
}

void PatternCursors::OnRestored(std::string_view pattern) {
  Pattern& restored = patterns_.find(pattern)->second;
  ++next_rank_.second;
  restored.phase = Phase::kReplaying;
  restored.rank = next_rank_;
}

Start PatternCursors::StartOf(std::string_view pattern) const {
  const Pattern& found = patterns_.find(pattern)->second;
  return found.phase == Phase::kLive ? Start(live_) : found.start;
}

std::vector<std::string> PatternCursors::InRestoringOrder() const {
  std::vector<std::string> names;
  names.reserve(patterns_.size());
  for (const auto& [name, pattern] : patterns_) names.push_back(name);
  std::ranges::sort(names, {}, [&](const std::string& name) { return patterns_.at(name).rank; });
  return names;
}

}  // namespace hawser::client
