#ifndef HAWSER_SERVER_LOG_REDIS_STORED_RUN_H_
#define HAWSER_SERVER_LOG_REDIS_STORED_RUN_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/codec/publication.h"

namespace hawser::redis {

// Consecutive messages of one topic as Redis keeps them, before they have a position. It is a
// Protobuf message: the sender in field 2, then field 1 repeats v1::Publication without its topic.
// Deployments have this stored, as they have all of layout.h.
struct StoredRun {
  // Encodes the first few publications, and at least one, and takes them off `rest`.
  static std::string Encode(std::span<const Publication>& rest, std::string_view sender);
  // The result points into both arguments. A damaged run has no publications.
  static StoredRun Decode(std::string_view topic, std::string_view bytes);

  std::string_view sender;
  std::vector<Publication> publications;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_STORED_RUN_H_
