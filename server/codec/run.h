#ifndef HAWSER_SERVER_CODEC_RUN_H_
#define HAWSER_SERVER_CODEC_RUN_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "base/bytes.h"
#include "base/clock.h"
#include "proto/position.h"
#include "server/codec/publication.h"

namespace hawser {

// Consecutive messages of one topic, in the one form in which the broker keeps messages: a Protobuf
// ServerFrame. History and every outbox share these bytes. A Protobuf client is sent them as they
// are, and any other encoding is rendered from them.
struct Run {
  struct Message {
    std::string_view data;
    std::string_view sender;
    Position position;
  };

  // Encodes as many publications as make a run of reasonable size, and at least one. The first
  // lands at `position`. REQUIRES: they all have the same topic.
  static Run Encode(std::span<const Publication> publications, Position position,
                    std::string_view sender, Time now);

  uint64_t last() const { return first + count - 1; }
  std::string_view topic() const;

  // The messages after `offset`. REQUIRES: offset < last().
  Run After(uint64_t offset) const;

  // Reads the messages back, without their headers.
  void ForEach(absl::FunctionRef<void(const Message&)> visit) const;

  Bytes bytes;
  uint64_t first = 0;
  uint32_t count = 0;
  Time published;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_CODEC_RUN_H_
