#ifndef HAWSER_PROTO_TOPIC_H_
#define HAWSER_PROTO_TOPIC_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace hawser {

inline constexpr size_t kMaxTopicSize = 255;
inline constexpr size_t kMaxKeySize = 255;  // Of an idempotency key.

// A topic is 1 to 255 bytes of UTF-8 without control characters, in which no dot-separated token
// is exactly "*" or ">".
absl::Status ValidateTopic(std::string_view topic);

// A pattern is a topic that may have wildcards: "*" for one token, a final ">" for one or more.
absl::Status ValidatePattern(std::string_view pattern);

bool HasWildcard(std::string_view pattern);

// True if `outer` matches every topic that `inner` does. So, for a literal `inner`: if it matches.
// REQUIRES: both are valid patterns.
bool Covers(std::string_view outer, std::string_view inner);

// True if some topic matches both. REQUIRES: both are valid patterns.
bool Overlap(std::string_view one, std::string_view other);

// What comes before the first wildcard, with its dot.
std::string_view LiteralPrefix(std::string_view pattern);

// For finding a pattern's topics in a sorted list without visiting the rest. Returns a string
// greater than `name`, such that no topic between the two matches, or nothing if no later one does.
// `name` may be any string.
std::optional<std::string> NextCandidate(std::string_view pattern, std::string_view name);

// The dot-separated tokens of a topic or pattern that are still to be read.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) {}

  bool done() const { return done_; }

  // REQUIRES: !done().
  std::string_view Next() {
    const size_t dot = rest_.find('.');
    const std::string_view token = rest_.substr(0, dot);
    done_ = dot == std::string_view::npos;
    if (!done_) rest_.remove_prefix(dot + 1);
    return token;
  }

 private:
  std::string_view rest_;
  bool done_ = false;
};

}  // namespace hawser

#endif  // HAWSER_PROTO_TOPIC_H_
