#ifndef HAWSER_SERVER_LOG_REDIS_LAYOUT_STORED_RUN_H_
#define HAWSER_SERVER_LOG_REDIS_LAYOUT_STORED_RUN_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/codec/run.h"
#include "server/log/redis/layout/records.h"

namespace hawser::redis {

// Consecutive messages of one topic as Redis keeps them, before they have a position. It is a
// Protobuf message: the sender in field 2, then field 1 repeats v1::Publication without its topic.
struct StoredRun {
  // Appends a run of the first few publications, and at least one, and takes them off `rest`. Each
  // makes one of the hub's runs, so that no frame ends within it and one mark is enough.
  static void Encode(std::span<const Publication>& rest, std::string_view sender, std::string& to);
  // Makes this point into the run. If that is damaged, it logs an error and returns false.
  bool Decode(const PlacedRun& run);
  // Appends what has been decoded as the hub's runs, of which the first message has that position.
  void AppendRuns(Position first, Time published, std::vector<Run>& runs) const;

  std::string_view sender;
  std::vector<Publication> publications;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_LAYOUT_STORED_RUN_H_
