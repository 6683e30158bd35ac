#include "server/codec/run.h"

#include "hawser/v1/broker.pb.h"
#include "proto/wire.h"

namespace hawser {
namespace {

inline size_t MessageSize(const Publication& publication, uint64_t offset,
                          std::string_view sender) {
  return wire::FieldSize(publication.topic.size()) + wire::FieldSize(publication.data.size()) + 1 +
         wire::VarintSize(offset) + publication.headers.size() +
         (sender.empty() ? 0 : wire::FieldSize(sender.size())) + 1 + sizeof(Position::epoch);
}

void WriteMessage(const Publication& publication, Position position, std::string_view sender,
                  wire::Writer& out) {
  const size_t size = MessageSize(publication, position.offset, sender);
  out.Begin(v1::ServerFrame::kEventsFieldNumber, wire::FieldSize(size));
  out.Begin(v1::Event::kMessageFieldNumber, size);
  out.Bytes(v1::Message::kTopicFieldNumber, publication.topic);
  out.Bytes(v1::Message::kDataFieldNumber, publication.data);
  out.Varint(v1::Message::kOffsetFieldNumber, position.offset);
  wire::Reader headers(publication.headers);
  for (std::string_view entry; !headers.done();) {
    // Copied whole, with only the field number changed, so that its size stays as counted.
    const std::string_view before = headers.rest();
    headers.Bytes(v1::Publication::kHeadersFieldNumber, entry);
    char* tag = out.position();
    out.Raw(before.substr(0, before.size() - headers.rest().size()));
    *tag = wire::BytesTag(v1::Message::kHeadersFieldNumber);
  }
  if (!sender.empty()) out.Bytes(v1::Message::kSenderFieldNumber, sender);
  out.Fixed64(v1::Message::kEpochFieldNumber, position.epoch);
}

// Returns the fields of the next message.
wire::Reader NextMessage(wire::Reader& events) {
  std::string_view event;
  std::string_view message;
  events.Bytes(v1::ServerFrame::kEventsFieldNumber, event);
  wire::Reader(event).Bytes(v1::Event::kMessageFieldNumber, message);
  return wire::Reader(message);
}

}  // namespace

Run Run::Encode(std::span<const Publication> publications, Position position,
                std::string_view sender, Time now) {
  Run run{.first = position.offset, .published = now};
  size_t size = 0;
  for (const Publication& publication : publications) {
    const size_t event_size =
        wire::FieldSize(wire::FieldSize(MessageSize(publication, run.first + run.count, sender)));
    if (run.count > 0 && size + event_size > kSize) break;
    size += event_size;
    ++run.count;
  }
  run.bytes = Bytes::Build(size, [&](char* start) {
    wire::Writer out(start);
    for (const Publication& publication : publications.first(run.count)) {
      WriteMessage(publication, position, sender, out);
      ++position.offset;
    }
  });
  return run;
}

std::string_view Run::topic() const {
  wire::Reader events(bytes.view());
  std::string_view topic;
  NextMessage(events).Bytes(v1::Message::kTopicFieldNumber, topic);
  return topic;
}

void Run::ForEach(absl::FunctionRef<void(const Message&)> visit) const {
  for (wire::Reader events(bytes.view()); !events.done();) {
    wire::Reader fields = NextMessage(events);
    Message message;
    std::string_view skipped;
    fields.Bytes(v1::Message::kTopicFieldNumber, skipped);
    fields.Bytes(v1::Message::kDataFieldNumber, message.data);
    fields.Varint(v1::Message::kOffsetFieldNumber, message.position.offset);
    while (fields.Bytes(v1::Message::kHeadersFieldNumber, skipped)) {
      message.has_headers = true;
    }
    fields.Bytes(v1::Message::kSenderFieldNumber, message.sender);
    fields.Fixed64(v1::Message::kEpochFieldNumber, message.position.epoch);
    visit(message);
  }
}

Run Run::After(uint64_t offset) const {
  Run rest = *this;
  wire::Reader events(bytes.view());
  for (std::string_view skipped; rest.first <= offset; ++rest.first, --rest.count) {
    events.Bytes(v1::ServerFrame::kEventsFieldNumber, skipped);
  }
  rest.bytes = bytes.Last(events.rest().size());
  return rest;
}

}  // namespace hawser
