#include "server/codec/protobuf/parse.h"

#include <utility>

#include "base/status.h"
#include "server/codec/protobuf/field_count.h"
#include "server/codec/protobuf/scan_publication.h"
#include "server/limits.h"

namespace hawser::protobuf {
namespace {

// Both ClientFrame.commands and PublishRequest.publications.
constexpr int kEntriesField = 1;

bool AddPublication(std::string_view bytes, uint64_t id, std::string_view traceparent,
                    Frame& frame) {
  Publication publication{.command_id = id};
  if (!ScanPublication(bytes, publication)) return false;
  if (!frame.publications.empty() && frame.publications.back().topic == publication.topic) {
    publication.topic = frame.publications.back().topic;
  } else if (!IsUtf8(publication.topic)) {
    return false;
  }
  // A frame's publications tend to be of one size, which spares growing the vector step by step.
  if (frame.publications.empty()) {
    frame.publications.reserve(
        std::min<size_t>(frame.bytes.size() / (bytes.size() + 2), Frame::kLongestPart));
  }
  frame.Add(publication, traceparent);
  return true;
}

Position PositionOf(const v1::Position& position) { return {position.epoch(), position.offset()}; }

Start StartOf(const v1::Subscribe& subscribe) {
  switch (subscribe.start_case()) {
    case v1::Subscribe::kSince:
      return PositionOf(subscribe.since());
    case v1::Subscribe::kLast:
      return Last{subscribe.last()};
    case v1::Subscribe::kCursor:
      return Cursor{subscribe.cursor()};
    case v1::Subscribe::kSinceUnixMs:
      return Since::UnixMilliseconds(subscribe.since_unix_ms());
    case v1::Subscribe::START_NOT_SET:
      break;
  }
  return FromNow();
}

// Takes the numbering if that is next. Returns false if it is not encoded in the usual way.
bool ScanNumbering(wire::Reader& frame_fields, Frame& frame) {
  std::string_view bytes;
  if (!frame_fields.Bytes(v1::ClientFrame::kNumberingFieldNumber, bytes)) return true;
  wire::Reader fields(bytes);
  Numbering& numbering = frame.numbering.emplace();
  std::string_view publisher;
  uint64_t stream = 0;
  uint64_t first_sent = 0;
  fields.Bytes(v1::Numbering::kPublisherFieldNumber, publisher);
  fields.Varint(v1::Numbering::kStreamFieldNumber, stream);
  fields.Varint(v1::Numbering::kFirstFieldNumber, numbering.first);
  fields.Varint(v1::Numbering::kUnansweredFieldNumber, numbering.unanswered);
  fields.Varint(v1::Numbering::kFirstSentUnixMsFieldNumber, first_sent);
  numbering.publisher = publisher;
  numbering.stream = static_cast<uint32_t>(stream);
  numbering.first_sent = static_cast<int64_t>(first_sent);
  return fields.done();
}

commands::Join TakeJoin(v1::Join& from) {
  commands::Join join{from.channel(), from.handle()};
  for (auto& [name, value] : *from.mutable_params()) join.params.emplace(name, std::move(value));
  for (const auto& [topic, since] : from.since()) join.since.emplace(topic, PositionOf(since));
  return join;
}

// Moves out what may be large.
std::unique_ptr<Command> TakeCommand(v1::Command& from) {
  auto command = std::make_unique<Command>(Command{from.id(), from.traceparent()});
  switch (from.kind_case()) {
    case v1::Command::kSubscribe:
      command->kind = commands::Subscribe{from.subscribe().topic(), StartOf(from.subscribe()),
                                          static_cast<Presence>(from.subscribe().presence()),
                                          from.subscribe().resumable()};
      break;
    case v1::Command::kUnsubscribe:
      command->kind = commands::Unsubscribe{from.unsubscribe().topic()};
      break;
    case v1::Command::kJoin:
      command->kind = TakeJoin(*from.mutable_join());
      break;
    case v1::Command::kPerform:
      command->kind =
          commands::Perform{from.perform().handle(), from.perform().action(),
                            std::move(*from.mutable_perform()->mutable_data()),
                            std::move(*from.mutable_perform()->mutable_idempotency_key())};
      break;
    case v1::Command::kLeave:
      command->kind = commands::Leave{from.leave().handle()};
      break;
    case v1::Command::kAuthenticate:
      command->kind =
          commands::Authenticate{std::move(*from.mutable_authenticate()->mutable_token())};
      break;
    case v1::Command::kPublish:
    case v1::Command::KIND_NOT_SET:
      break;
  }
  return command;
}

// `room_in_maps` is how many more params and positions the frame may have.
bool AddCommand(std::string_view bytes, size_t& room_in_maps, Frame& frame) {
  wire::Reader fields(bytes);
  uint64_t id = 0;
  std::string_view publication;
  fields.Varint(v1::Command::kIdFieldNumber, id);
  if (fields.Bytes(v1::Command::kPublishFieldNumber, publication)) {
    std::string_view traceparent;
    if (fields.done() || (fields.Bytes(v1::Command::kTraceparentFieldNumber, traceparent) &&
                          fields.done() && IsUtf8(traceparent))) {
      return AddPublication(publication, id, traceparent, frame);
    }
  }
  // Only a large one has to be counted before it is parsed.
  if (bytes.size() > 4 * kKiB &&
      CountFields(bytes, *v1::Command::descriptor()).entries > room_in_maps) {
    return false;
  }
  v1::Command parsed;
  if (!parsed.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      parsed.has_publish()) {
    return false;
  }
  const size_t entries = parsed.join().params().size() + parsed.join().since().size();
  if (entries > room_in_maps) return false;
  room_in_maps -= entries;
  frame.Add(TakeCommand(parsed), bytes.size());
  return true;
}

// Scans the usual encoding in place. Whatever else arrives, Protobuf's own parser either refuses or
// rewrites into the usual encoding, which is then scanned.
template <typename Message, typename ScanEntry>
absl::StatusOr<Frame> Parse(Bytes bytes, const Options& limits, const ScanEntry& scan_entry) {
  if (bytes.size() > limits.frame_limit()) {
    return Limit("max-frame-size")
        .Exceeded("a frame has {} bytes; the limit is {}", bytes.size(), limits.frame_limit());
  }
  const auto max_commands = static_cast<size_t>(limits.max_frame_commands);
  Frame frame{.bytes = std::move(bytes)};
  const auto scan = [&] {
    wire::Reader entries(frame.bytes.view());
    size_t room_in_maps = limits.frame_entries();
    for (std::string_view entry; entries.Bytes(kEntriesField, entry);) {
      if (frame.commands == max_commands || !scan_entry(entry, room_in_maps, frame)) return false;
    }
    if constexpr (std::is_same_v<Message, v1::PublishRequest>) {
      uint64_t report_each = 0;
      entries.Varint(Message::kReportEachFieldNumber, report_each);
      frame.report_each = report_each != 0;
    } else if (!ScanNumbering(entries, frame)) {
      return false;
    }
    return entries.done();
  };
  if (scan()) return frame;

  frame = {.bytes = std::move(frame.bytes)};
  const FieldCount count = CountFields(frame.bytes.view(), *Message::descriptor());
  if (count.commands > max_commands) {
    return Limit("max-frame-commands")
        .Exceeded("a frame has {} commands; the limit is {}", count.commands, max_commands);
  }
  if (count.entries > limits.frame_entries()) {
    return Limit("max-frame-commands")
        .Exceeded("a frame has {} params, positions, headers and unknown fields; the limit is {}",
                  count.entries, limits.frame_entries());
  }
  const std::string& type = Message::descriptor()->full_name();
  if (Message message;
      message.ParseFromArray(frame.bytes.data(), static_cast<int>(frame.bytes.size()))) {
    message.DiscardUnknownFields();
    frame.bytes = Bytes::Copy(message.SerializeAsString());
  } else {
    return Error(Code::kInvalidArgument,
                 "the frame is not a valid Protobuf {}: it is malformed, or a string is not UTF-8",
                 type);
  }
  if (scan()) return frame;
  // Protobuf knows a field that the scan does not. That is our fault, but no reason to crash.
  return Error(Code::kInternal, "the broker cannot read this {}", type);
}

}  // namespace

absl::StatusOr<Frame> ParseClientFrame(Bytes bytes, const Options& limits) {
  absl::StatusOr<Frame> parsed = Parse<v1::ClientFrame>(std::move(bytes), limits, AddCommand);
  if (parsed.ok() && parsed->numbering) HAWSER_RETURN_IF_ERROR(parsed->numbering->Validate());
  return parsed;
}

absl::StatusOr<Frame> ParsePublishRequest(Bytes bytes, const Options& limits) {
  return Parse<v1::PublishRequest>(
      std::move(bytes), limits, [](std::string_view entry, size_t& /*room_in_maps*/, Frame& frame) {
        return AddPublication(entry, 0, "", frame);
      });
}

}  // namespace hawser::protobuf
