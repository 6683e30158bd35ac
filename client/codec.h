#ifndef HAWSER_CLIENT_CODEC_H_
#define HAWSER_CLIENT_CODEC_H_

#include <cstddef>
#include <functional>
#include <string_view>
#include <vector>

#include "client/events.h"
#include "hawser/v1/broker.pb.h"
#include "proto/position.h"
#include "proto/wire.h"

// Publications are encoded and messages decoded in place. All else uses generated code.
namespace hawser::client {

inline Position FromProto(const v1::Position& position) {
  return {.epoch = position.epoch(), .offset = position.offset()};
}

v1::Position ToProto(Position position);

// A view of a message to publish, measured for encoding.
class Publication {
 public:
  Publication(std::string_view topic, std::string_view data, Headers headers,
              std::string_view key = {});

  // What counts against the broker's limit on a message.
  size_t message_size() const { return message_size_; }

  // Writes the `publish` field of a Command, which takes encoded_size() bytes.
  void Encode(wire::Writer out) const;
  size_t encoded_size() const { return wire::FieldSize(fields_size_); }

 private:
  std::string_view topic_;
  std::string_view data_;
  Headers headers_;
  std::string_view key_;
  size_t message_size_;
  size_t fields_size_;
};

// Takes ServerFrames apart. Not synchronized.
class FrameDecoder {
 public:
  using MessageHandler = std::function<void(const Message&)>;
  // Gets every kind of event but messages.
  using EventHandler = std::function<void(const v1::Event&)>;

  FrameDecoder(MessageHandler on_message, EventHandler on_event);

  // Hands over the frame's events in order. Returns false on reaching invalid Protobuf.
  bool Decode(std::string_view frame);

 private:
  // Returns false unless the event is a message, laid out as the broker writes one.
  bool Scan(std::string_view event, Message& message);
  void Dispatch(const v1::Event& event);

  const MessageHandler on_message_;
  const EventHandler on_event_;
  std::vector<Header> headers_;  // Of the message being handed over.
};

}  // namespace hawser::client

#endif  // HAWSER_CLIENT_CODEC_H_
