#ifndef HAWSER_SERVER_CODEC_RETENTION_H_
#define HAWSER_SERVER_CODEC_RETENTION_H_

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "base/clock.h"
#include "server/codec/publication.h"

namespace hawser {

// The rules of --retain: which topics keep their newest message, and for how long. Any thread may
// call it.
class Retention {
 public:
  // A rule is PATTERN=TIME.
  static absl::Status Validate(std::string_view rule);

  Retention() = default;
  // REQUIRES: each rule is valid.
  explicit Retention(const std::vector<std::string>& rules);

  // The longest time of the rules that match, or zero.
  Duration Of(std::string_view topic) const { return rules_.empty() ? Duration() : Find(topic); }
  Duration longest() const { return rules_.empty() ? Duration() : rules_.front().first; }

  // True if the message leaves a retained topic without a latest value.
  bool IsClearedBy(const Publication& message) const {
    return message.data.empty() && message.header_count == 0 && Of(message.topic) > Duration();
  }

 private:
  Duration Find(std::string_view topic) const;

  std::vector<std::pair<Duration, std::string>> rules_;  // The longest first.
};

}  // namespace hawser

#endif  // HAWSER_SERVER_CODEC_RETENTION_H_
