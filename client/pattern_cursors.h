#ifndef HAWSER_CLIENT_PATTERN_CURSORS_H_
#define HAWSER_CLIENT_PATTERN_CURSORS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/string_map.h"
#include "proto/position.h"

namespace hawser::client {

// Where each pattern would resume, and in which order they must. It belongs to the loop's thread.
class PatternCursors {
 public:
  // The broker has confirmed a subscription with that start. It changes nothing for a known
  // pattern.
  void Add(std::string_view pattern, const Start& start);
  void Remove(std::string_view pattern) { patterns_.erase(pattern); }

  // These two take the broker's events.
  void OnCursor(std::string_view pattern, std::string_view value);
  // Returns false unless this stream has that pattern.
  bool OnCaughtUp(std::string_view pattern);
  // The patterns that are not restored yet, and will hear what follows that one's Gap. It names
  // each only once on a stream.
  std::vector<std::string> SharingGapOf(std::string_view pattern);

  // Says that there is a new stream, which has none of the patterns until each is restored.
  void Lose();
  void OnRestored(std::string_view pattern);
  // For a pattern that cannot go on from where it was.
  void Forget(std::string_view pattern) { patterns_.find(pattern)->second.start = FromNow(); }

  // FromNow if the broker has given no cursor, so that messages may be missed.
  // REQUIRES: the pattern is known.
  Start StartOf(std::string_view pattern) const;
  // Where patterns overlap, the broker replays a topic for the first of them only. So the one that
  // has come furthest must be restored first.
  std::vector<std::string> InRestoringOrder() const;

 private:
  enum class Phase { kAway, kReplaying, kLive };

  struct Pattern {
    Start start;  // Unless it is live.
    Phase phase = Phase::kReplaying;
    bool shared_a_gap = false;
    std::pair<int64_t, uint64_t> rank;  // The latest stream's come first, as they were confirmed.
  };

  StringMap<Pattern> patterns_;
  Cursor live_;
  std::pair<int64_t, uint64_t> next_rank_;
};

}  // namespace hawser::client

#endif  // HAWSER_CLIENT_PATTERN_CURSORS_H_
