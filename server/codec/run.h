#ifndef HAWSER_SERVER_CODEC_RUN_H_
#define HAWSER_SERVER_CODEC_RUN_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "base/bytes.h"
#include "base/clock.h"
#include "base/units.h"
#include "proto/position.h"
#include "server/codec/mark.h"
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
    bool has_headers = false;
  };

  // History is trimmed, and frames are filled, in whole runs. Only one of a single message is
  // larger.
  static constexpr size_t kSize = 256 * kKiB;
  // The most that a message takes besides its topic, sender, data and encoded headers.
  static constexpr size_t kMostFraming = 48;

  // Encodes as many publications as fit, and at least one. The first lands at `position`.
  // REQUIRES: they all have the same topic.
  static Run Encode(std::span<const Publication> publications, Position position,
                    std::string_view sender, Time now);

  uint64_t last() const { return first + count - 1; }
  std::string_view topic() const;

  // The messages after `offset`. REQUIRES: offset < last().
  Run After(uint64_t offset) const;

  // Makes it fit for a replay, which is not late for being old, and moves no cursor.
  Run Replayed(Time now) && {
    mark = {};
    published = now;
    return std::move(*this);
  }

  // Reads the messages back, without their headers.
  void ForEach(absl::FunctionRef<void(const Message&)> visit) const;

  Bytes bytes;
  uint64_t first = 0;
  [[no_unique_address]] Mark mark;  // The count fits in its padding.
  uint32_t count = 0;
  Time published;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_CODEC_RUN_H_
