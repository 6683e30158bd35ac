#include "server/dispatcher/frame.h"

#include <utility>

#include "base/status.h"
#include "base/text.h"
#include "proto/wire.h"
#include "server/dispatcher/field_count.h"
#include "server/limits.h"

namespace hawser {
namespace {

// Both ClientFrame.commands and PublishRequest.publications.
constexpr int kEntriesField = 1;
// Keeps one connection's turn short.
constexpr uint32_t kLongestPart = 8192;

bool ScanHeaders(wire::Reader& fields, Publication& publication) {
  publication.headers = fields.rest();
  for (std::string_view entry; fields.Bytes(v1::Publication::kHeadersFieldNumber, entry);) {
    wire::Reader pair(entry);
    std::string_view name;
    std::string_view value;
    pair.Bytes(1, name);
    pair.Bytes(2, value);
    if (!pair.done() || !IsUtf8(name) || !IsUtf8(value)) return false;
    publication.size += name.size() + value.size();
    ++publication.header_count;
  }
  return fields.done();
}

// Adds a publication if it is encoded in the usual way: known fields, once each, in order.
bool ScanPublication(std::string_view bytes, uint64_t id, std::string_view traceparent,
                     Frame& frame) {
  Publication publication{.command_id = id};
  wire::Reader fields(bytes);
  fields.Bytes(v1::Publication::kTopicFieldNumber, publication.topic);
  fields.Bytes(v1::Publication::kDataFieldNumber, publication.data);
  publication.size = publication.data.size();
  if (!fields.done() && !ScanHeaders(fields, publication)) return false;
  if (!frame.publications.empty() && frame.publications.back().topic == publication.topic) {
    publication.topic = frame.publications.back().topic;
  } else if (!IsUtf8(publication.topic)) {
    return false;
  }
  // A frame's publications tend to be of one size, which spares growing the vector step by step.
  if (frame.publications.empty()) {
    frame.publications.reserve(
        std::min<size_t>(frame.bytes.size() / (bytes.size() + 2), kLongestPart));
  }
  frame.publications.push_back(publication);
  if (frame.parts.empty() || frame.parts.back().command != nullptr ||
      frame.parts.back().commands == kLongestPart || !traceparent.empty() ||
      !frame.parts.back().traceparent.empty()) {
    frame.parts.push_back({.traceparent = traceparent});
  } else {
    ++frame.parts.back().commands;
  }
  return true;
}

bool HasUnknownFields(const google::protobuf::Message& message) {
  return !message.GetReflection()->GetUnknownFields(message).empty();
}

bool ScanCommand(std::string_view bytes, size_t max_entries, Frame& frame) {
  wire::Reader fields(bytes);
  uint64_t id = 0;
  std::string_view publication;
  fields.Varint(v1::Command::kIdFieldNumber, id);
  if (fields.Bytes(v1::Command::kPublishFieldNumber, publication)) {
    std::string_view traceparent;
    if (fields.done() || (fields.Bytes(v1::Command::kTraceparentFieldNumber, traceparent) &&
                          fields.done() && IsUtf8(traceparent))) {
      return ScanPublication(publication, id, traceparent, frame);
    }
  }
  // Only a large one has to be counted before it is parsed.
  if (bytes.size() > 4 * kKiB &&
      frame.entries + CountFields(bytes, *v1::Command::descriptor()).entries > max_entries) {
    return false;
  }
  auto command = std::make_unique<v1::Command>();
  if (!command->ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      command->has_publish()) {
    return false;
  }
  // Unknown fields would take memory that footprint does not count. The search for them is slow.
  if (!command->has_perform() || HasUnknownFields(*command) ||
      HasUnknownFields(command->perform())) {
    command->DiscardUnknownFields();
    // That keeps the room they had, and a copy does not.
    if (command->ByteSizeLong() < bytes.size()) command = std::make_unique<v1::Command>(*command);
  }
  // Only a Join's maps can be much larger in memory than on the wire.
  frame.parsed_size += command->has_join() ? command->SpaceUsedLong() : 256 + bytes.size();
  frame.entries += command->join().params_size() + command->join().since_size();
  const std::string_view traceparent = command->traceparent();
  frame.parts.push_back({.command = std::move(command), .traceparent = traceparent});
  return frame.entries <= max_entries;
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
    for (std::string_view entry; entries.Bytes(kEntriesField, entry); ++frame.commands) {
      if (frame.commands == max_commands || !scan_entry(entry, frame)) return false;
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

absl::StatusOr<Frame> Frame::FromClientFrame(Bytes bytes, const Options& limits) {
  return Parse<v1::ClientFrame>(std::move(bytes), limits,
                                [&](std::string_view entry, Frame& frame) {
                                  return ScanCommand(entry, limits.frame_entries(), frame);
                                });
}

absl::StatusOr<Frame> Frame::FromPublishRequest(Bytes bytes, const Options& limits) {
  return Parse<v1::PublishRequest>(
      std::move(bytes), limits,
      [](std::string_view entry, Frame& frame) { return ScanPublication(entry, 0, "", frame); });
}

size_t Frame::footprint() const {
  constexpr size_t kOverhead = 384;  // This struct, its job, and their place in a queue.
  return kOverhead + bytes.size() + publications.capacity() * sizeof(Publication) +
         parts.capacity() * sizeof(Part) + parsed_size;
}

}  // namespace hawser
