// The hand-written encoder and scanner, held against Protobuf's generated code.

#include "client/codec.h"

#include <string>
#include <vector>

#include "fmt/core.h"
#include "gtest/gtest.h"

namespace hawser::client {
namespace {

std::vector<std::string> Decode(const std::string& frame) {
  std::vector<std::string> seen;
  FrameDecoder decoder(
      [&](const Message& message) {
        std::string text =
            fmt::format("{} {} {} {}:{}", message.topic, message.data, message.sender,
                        message.position.epoch, message.position.offset);
        for (const auto& [name, value] : message.headers)
          text += fmt::format(" {}={}", name, value);
        seen.push_back(text);
      },
      [&](const v1::Event& event) { seen.push_back(event.ShortDebugString()); });
  if (!decoder.Decode(frame)) seen.emplace_back("malformed");
  return seen;
}

v1::ServerFrame MessageFrame() {
  v1::ServerFrame frame;
  v1::Message& message = *frame.add_events()->mutable_message();
  message.set_topic("t");
  message.set_data("hello");
  message.set_sender("ann");
  message.set_epoch(7);
  message.set_offset(300);
  (*message.mutable_headers())["k"] = "v";
  return frame;
}

TEST(CodecTest, APublicationIsWhatProtobufReads) {
  const std::string data(200, '\xff');
  const Header headers[] = {{"a", ""}, {"b", "2"}};
  const Publication publication("t", data, headers);
  std::string bytes(publication.encoded_size(), '\0');
  publication.Encode(wire::Writer(bytes.data()));

  v1::Command command;
  ASSERT_TRUE(command.ParseFromString(bytes));
  EXPECT_EQ(command.publish().topic(), "t");
  EXPECT_EQ(command.publish().data(), data);
  EXPECT_EQ(command.publish().headers().at("a"), "");
  EXPECT_EQ(command.publish().headers().at("b"), "2");
}

TEST(CodecTest, FieldsFromANewerBrokerChangeNothing) {
  const std::vector<std::string> twice(2, "t hello ann 7:300 k=v");
  const std::string plain = MessageFrame().SerializeAsString();
  EXPECT_EQ(Decode(plain + plain), twice);

  v1::ServerFrame extended = MessageFrame();
  v1::Message* message = extended.mutable_events(0)->mutable_message();
  message->GetReflection()->MutableUnknownFields(message)->AddVarint(99, 1);
  extended.GetReflection()->MutableUnknownFields(&extended)->AddVarint(99, 1);
  EXPECT_EQ(Decode(extended.SerializeAsString() + plain), twice);
}

TEST(CodecTest, ATruncatedFrameIsMalformed) {
  const std::string frame = MessageFrame().SerializeAsString();
  for (size_t size = 1; size < frame.size(); ++size) {
    EXPECT_EQ(Decode(frame.substr(0, size)), std::vector<std::string>{"malformed"});
  }
}

}  // namespace
}  // namespace hawser::client
