#ifndef HAWSER_SERVER_CODEC_BOOKMARK_H_
#define HAWSER_SERVER_CODEC_BOOKMARK_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "absl/status/statusor.h"
#include "proto/position.h"
#include "server/codec/mark.h"

namespace hawser {

// One replay of a pattern's past. It goes through the message log's parts in turn, and through the
// topics of each by name. So however far it has come, that can be said in a few bytes.
struct Pass {
  // All topics before this one are done, and so are its messages up to the offset.
  struct Place {
    uint32_t part = 0;
    std::string topic;
    uint64_t offset = 0;
  };

  std::variant<Marks, Last, Since> from;
  Place place;
  bool gap_sent = false;  // The one for the pattern as a whole.
};

// What a pattern's cursor says: the client has had all messages up to these marks, except those
// that an unfinished pass has yet to bring.
struct Bookmark {
  static absl::StatusOr<Bookmark> Parse(const Cursor& cursor);
  Cursor Encode() const;

  Marks until;
  std::optional<Pass> pass;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_CODEC_BOOKMARK_H_
