#ifndef HAWSER_SERVER_CODEC_PUBLICATION_H_
#define HAWSER_SERVER_CODEC_PUBLICATION_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "proto/topic.h"
#include "server/options.h"

namespace hawser {

// A message to publish. It owns nothing: its views point into the frame that it came in.
struct Publication {
  // A codec gives neighbours with the same topic the same view, so this need not compare text.
  bool SameTopic(const Publication& other) const {
    return topic.data() == other.topic.data() && topic.size() == other.topic.size();
  }

  std::string_view topic;
  std::string_view data;
  std::string_view headers;  // As SetHeaders leaves them.
  std::string_view key;      // For idempotency. It is not delivered.
  uint64_t command_id = 0;
  uint32_t header_count = 0;
  size_t size = 0;  // Of the data and the headers' names and values.
};

// What a publisher says of a frame that it may send more than once. broker.proto explains it.
struct Numbering {
  absl::Status Validate() const;
  bool resent() const { return first_sent != 0; }

  std::string publisher;
  uint32_t stream = 0;
  uint64_t first = 0;
  uint64_t unanswered = 0;
  int64_t first_sent = 0;  // In Unix milliseconds.
};

absl::Status CheckKey(std::string_view key);

// Gives headers to a publication that has none. They are encoded into `storage` as the field of a
// v1::Publication, which is the form that a Run copies. Fails unless they are UTF-8.
absl::Status SetHeaders(const std::map<std::string, std::string>& headers, std::string& storage,
                        Publication& publication);

inline bool Fits(const Publication& publication, const Options& limits) {
  return publication.size <= limits.max_message_size && publication.key.size() <= kMaxKeySize &&
         publication.header_count <= static_cast<uint32_t>(limits.max_headers);
}
// The same, with the limit that it is past.
absl::Status CheckFit(const Publication& publication, const Options& limits);
// For the data of actions, replies and transmissions, which have the same limit as a message.
absl::Status CheckDataSize(size_t size, const Options& limits);

}  // namespace hawser

#endif  // HAWSER_SERVER_CODEC_PUBLICATION_H_
