// The client's scanner of ServerFrames, against Protobuf's own parser.

#include "base/text.h"
#include "client/codec.h"
#include "google/protobuf/stubs/logging.h"
#include "test/fuzz/fuzz.h"
#include "test/proto/difference.h"

namespace hawser::client {
namespace {

void Check(std::string_view input) {
  const google::protobuf::LogSilencer quiet;
  v1::ServerFrame actual;
  bool utf8 = true;
  const auto text = [&](std::string_view bytes) {
    utf8 = utf8 && IsUtf8(bytes);
    return std::string(bytes);
  };
  FrameDecoder decoder(
      [&](const Message& message) {
        v1::Message& copy = *actual.add_events()->mutable_message();
        copy.set_topic(text(message.topic));
        copy.set_data(std::string(message.data));
        copy.set_sender(text(message.sender));
        copy.set_epoch(message.position.epoch);
        copy.set_offset(message.position.offset);
        for (const auto& [name, value] : message.headers)
          (*copy.mutable_headers())[text(name)] = text(value);
      },
      [&](const v1::Event& event) { *actual.add_events() = event; });
  const bool decoded = decoder.Decode(input);

  v1::ServerFrame expected;
  const bool valid = expected.ParseFromString(std::string(input));
  // The client does not check a message's strings again: the broker has.
  HAWSER_CHECK(valid == (decoded && utf8));
  if (valid) CheckNoDifference(Difference(expected, actual));
}

}  // namespace
}  // namespace hawser::client

HAWSER_FUZZ(hawser::client::Check)
