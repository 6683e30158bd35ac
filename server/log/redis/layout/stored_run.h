#ifndef HAWSER_SERVER_LOG_REDIS_LAYOUT_STORED_RUN_H_
#define HAWSER_SERVER_LOG_REDIS_LAYOUT_STORED_RUN_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/codec/publication.h"
#include "server/log/redis/layout/records.h"

namespace hawser::redis {

// Consecutive messages of one topic as Redis keeps them, before they have a position. It is a
// Protobuf message: the sender in field 2, then field 1 repeats v1::Publication without its topic.
struct StoredRun {
  // Appends a run of the first few publications, and at least one, and takes them off `rest`.
  static void Encode(std::span<const Publication>& rest, std::string_view sender, std::string& to);
  // Makes this point into the run. If that is damaged, it logs an error and returns false.
  bool Decode(const PlacedRun& run);

  std::string_view sender;
  std::vector<Publication> publications;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_LAYOUT_STORED_RUN_H_
