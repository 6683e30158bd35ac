#ifndef HAWSER_PROTO_TOPIC_H_
#define HAWSER_PROTO_TOPIC_H_

#include <string_view>

#include "absl/status/status.h"

namespace hawser {

inline constexpr size_t kMaxTopicSize = 255;

// A topic is 1 to 255 bytes of UTF-8 without control characters, in which no dot-separated token
// is exactly "*" or ">".
absl::Status ValidateTopic(std::string_view topic);

// A pattern is a topic that may have wildcards: "*" for one token, a final ">" for one or more.
absl::Status ValidatePattern(std::string_view pattern);

bool HasWildcard(std::string_view pattern);

// True if `outer` matches every topic that `inner` does. So, for a literal `inner`: if it matches.
// REQUIRES: both are valid patterns.
bool Covers(std::string_view outer, std::string_view inner);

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
