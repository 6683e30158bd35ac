#ifndef HAWSER_SERVER_HUB_RUN_H_
#define HAWSER_SERVER_HUB_RUN_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "base/bytes.h"
#include "base/clock.h"
#include "proto/position.h"

namespace hawser {

// A message to publish. It points into the frame that it came in.
struct Publication {
  // Neighbours in a frame share the view of their topic, if that is the same.
  bool SameTopic(const Publication& other) const {
    return topic.data() == other.topic.data() && topic.size() == other.topic.size();
  }

  std::string_view topic;
  std::string_view data;
  std::string_view headers;  // The map's entries, encoded as in a v1::Publication.
  uint64_t command_id = 0;
  uint32_t header_count = 0;
  size_t size = 0;  // Of the data and the headers' names and values.
};

// Consecutive messages of one topic, encoded once as a ServerFrame. History and every subscriber
// share these bytes.
struct Run {
  // Encodes as many publications as make a run of reasonable size, and at least one. The first
  // lands at `position`. REQUIRES: they all have the same topic.
  static Run Encode(std::span<const Publication> publications, Position position,
                    std::string_view sender, Time now);

  uint64_t last() const { return first + count - 1; }

  // The messages after `offset`. REQUIRES: offset < last().
  Run After(uint64_t offset) const;

  Bytes bytes;
  uint64_t first = 0;
  uint32_t count = 0;
  Time published;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_HUB_RUN_H_
