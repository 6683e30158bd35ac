#include "client/codec.h"

#include <utility>

namespace hawser::client {
namespace {

// The fields of a map's entry.
constexpr int kKeyField = 1;
constexpr int kValueField = 2;

size_t EntrySize(const Header& header) {
  return wire::FieldSize(header.first.size()) + wire::FieldSize(header.second.size());
}

bool Parse(std::string_view bytes, google::protobuf::MessageLite& message) {
  return message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

}  // namespace

v1::Position ToProto(Position position) {
  v1::Position proto;
  proto.set_epoch(position.epoch);
  proto.set_offset(position.offset);
  return proto;
}

Publication::Publication(std::string_view topic, std::string_view data, Headers headers,
                         std::string_view key)
    : topic_(topic),
      data_(data),
      headers_(headers),
      key_(key),
      message_size_(data.size()),
      fields_size_(wire::FieldSize(topic.size()) + wire::FieldSize(data.size())) {
  if (!key.empty()) fields_size_ += wire::FieldSize(key.size());
  for (const Header& header : headers) {
    message_size_ += header.first.size() + header.second.size();
    fields_size_ += wire::FieldSize(EntrySize(header));
  }
}

void Publication::Encode(wire::Writer out) const {
  out.Begin(v1::Command::kPublishFieldNumber, fields_size_);
  out.Bytes(v1::Publication::kTopicFieldNumber, topic_);
  out.Bytes(v1::Publication::kDataFieldNumber, data_);
  for (const Header& header : headers_) {
    out.Begin(v1::Publication::kHeadersFieldNumber, EntrySize(header));
    out.Bytes(kKeyField, header.first);
    out.Bytes(kValueField, header.second);
  }
  if (!key_.empty()) out.Bytes(v1::Publication::kIdempotencyKeyFieldNumber, key_);
}

FrameDecoder::FrameDecoder(MessageHandler on_message, EventHandler on_event)
    : on_message_(std::move(on_message)), on_event_(std::move(on_event)) {}

bool FrameDecoder::Decode(std::string_view frame) {
  wire::Reader reader(frame);
  v1::Event event;
  for (std::string_view bytes; reader.Bytes(v1::ServerFrame::kEventsFieldNumber, bytes);) {
    if (Message message; Scan(bytes, message)) {
      on_message_(message);
    } else if (Parse(bytes, event)) {
      Dispatch(event);
    } else {
      return false;
    }
  }
  if (reader.done()) return true;
  v1::ServerFrame rest;
  if (!Parse(reader.rest(), rest)) return false;
  for (const v1::Event& later : rest.events()) Dispatch(later);
  return true;
}

bool FrameDecoder::Scan(std::string_view event, Message& message) {
  wire::Reader kind(event);
  std::string_view bytes;
  if (!kind.Bytes(v1::Event::kMessageFieldNumber, bytes) || !kind.done()) return false;

  wire::Reader fields(bytes);
  fields.Bytes(v1::Message::kTopicFieldNumber, message.topic);
  fields.Bytes(v1::Message::kDataFieldNumber, message.data);
  fields.Varint(v1::Message::kOffsetFieldNumber, message.position.offset);
  headers_.clear();
  while (fields.Bytes(v1::Message::kHeadersFieldNumber, bytes)) {
    wire::Reader entry(bytes);
    Header& header = headers_.emplace_back();
    entry.Bytes(kKeyField, header.first);
    entry.Bytes(kValueField, header.second);
    if (!entry.done()) return false;
  }
  message.headers = headers_;
  fields.Bytes(v1::Message::kSenderFieldNumber, message.sender);
  fields.Fixed64(v1::Message::kEpochFieldNumber, message.position.epoch);
  return fields.done();
}

void FrameDecoder::Dispatch(const v1::Event& event) {
  if (!event.has_message()) return on_event_(event);
  const v1::Message& message = event.message();
  headers_.clear();
  for (const auto& [name, value] : message.headers()) headers_.emplace_back(name, value);
  on_message_({.topic = message.topic(),
               .data = message.data(),
               .headers = headers_,
               .sender = message.sender(),
               .position = {.epoch = message.epoch(), .offset = message.offset()}});
}

}  // namespace hawser::client
