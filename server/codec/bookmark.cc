#include "server/codec/bookmark.h"

#include <array>

#include "proto/topic.h"
#include "proto/wire.h"

namespace hawser {
namespace {

// A cursor is these Protobuf fields, in this order. A mark is a timeline and then a stamp. The
// fields from kPart on are there only with a pass.
enum CursorField : uint8_t {
  kUntilTimeline = 1,
  kUntilStamp,
  kPart,
  kTopic,
  kOffset,
  kGapSent,
  kFromTimeline,
  kFromStamp,
  kFromLast,
  kFromTime,
};

constexpr size_t kMostMarks = 16;
constexpr size_t kLongestCursor = 1024;

void WriteMarks(const Marks& marks, int timeline_field, wire::Writer& out) {
  for (const Mark mark : marks) {
    out.Varint(timeline_field, mark.timeline);
    out.Varint(timeline_field + 1, mark.stamp);
  }
}

Marks ReadMarks(int timeline_field, wire::Reader& fields) {
  Marks marks;
  for (uint64_t timeline = 0;
       marks.size() < kMostMarks && fields.Varint(timeline_field, timeline);) {
    uint64_t stamp = 0;
    fields.Varint(timeline_field + 1, stamp);
    marks.push_back({stamp, marks.size(), static_cast<uint32_t>(timeline)});
  }
  return marks;
}

}  // namespace

absl::StatusOr<Bookmark> Bookmark::Parse(const Cursor& cursor) {
  wire::Reader fields(cursor.value);
  Bookmark bookmark{ReadMarks(kUntilTimeline, fields)};
  std::string_view topic;
  if (uint64_t number = 0; fields.Varint(kPart, number)) {
    Pass& pass = bookmark.pass.emplace();
    pass.place.part = static_cast<uint32_t>(number);
    fields.Bytes(kTopic, topic);
    pass.place.topic = topic;
    fields.Varint(kOffset, pass.place.offset);
    pass.gap_sent = fields.Varint(kGapSent, number);
    pass.from = ReadMarks(kFromTimeline, fields);
    if (fields.Varint(kFromLast, number)) pass.from = Last{static_cast<uint32_t>(number)};
    if (fields.Varint(kFromTime, number)) {
      pass.from = Since::UnixMilliseconds(static_cast<int64_t>(number));
    }
  }
  // A place may be a little past the longest topic.
  if (fields.done() && !bookmark.until.empty() && topic.size() <= 2 * kMaxTopicSize)
    return bookmark;
  return absl::InvalidArgumentError(
      "the cursor is not one that a broker has sent; pass the value of a Cursor event unchanged");
}

Cursor Bookmark::Encode() const {
  std::array<char, 2 * kLongestCursor> bytes;
  wire::Writer out(bytes.data());
  WriteMarks(until, kUntilTimeline, out);
  if (pass) {
    out.Varint(kPart, pass->place.part);
    out.Bytes(kTopic, pass->place.topic);
    out.Varint(kOffset, pass->place.offset);
    if (pass->gap_sent) out.Varint(kGapSent, 1);
    if (const auto* marks = std::get_if<Marks>(&pass->from)) WriteMarks(*marks, kFromTimeline, out);
    if (const auto* last = std::get_if<Last>(&pass->from)) out.Varint(kFromLast, last->count);
    if (const auto* since = std::get_if<Since>(&pass->from)) {
      out.Varint(kFromTime, since->unix_milliseconds());
    }
  }
  return {{bytes.data(), out.position()}};
}

}  // namespace hawser
