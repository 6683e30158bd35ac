#include "server/dispatcher/frame.h"

#include <random>

#include "absl/strings/escaping.h"
#include "google/protobuf/stubs/logging.h"
#include "gtest/gtest.h"
#include "test/server/frame_model.h"

namespace hawser {
namespace {

std::string RandomFrame(std::mt19937& random) {
  v1::ClientFrame frame;
  for (size_t i = random() % 4; i > 0; --i) {
    v1::Command& command = *frame.add_commands();
    command.set_id(random() % 2 == 0 ? 0 : uint64_t{random()} << (random() % 33));
    if (random() % 4 == 0) {
      command.mutable_subscribe()->set_topic("a.*");
      continue;
    }
    v1::Publication& publication = *command.mutable_publish();
    publication.set_topic(random() % 2 == 0 ? "a" : "é");
    publication.set_data(std::string(random() % 8 == 0 ? 200 : random() % 3, 'x'));
    for (size_t h = random() % 3; h > 0; --h) {
      (*publication.mutable_headers())[std::string(h - 1, 'k')] = std::string(random() % 2, 'v');
    }
  }
  return frame.SerializeAsString();
}

TEST(Frame, AgreesWithProtobufOnRandomAndDamagedFrames) {
  const google::protobuf::LogSilencer quiet;
  std::mt19937 random(1);
  for (int i = 0; i < 50'000; ++i) {
    std::string bytes = RandomFrame(random);
    for (size_t damage = random() % 3; damage > 0 && !bytes.empty(); --damage) {
      const bool like_a_tag = random() % 2 == 0;
      bytes[random() % bytes.size()] =
          static_cast<char>(like_a_tag ? 2 + 8 * (random() % 5) : random());
    }
    ASSERT_EQ(DifferenceFromProtobuf(bytes), "") << absl::BytesToHexString(bytes);
  }
}

TEST(Frame, ConsecutivePublishesAreOnePart) {
  v1::ClientFrame sent;
  for (const char kind : std::string("ppsp")) {
    v1::Command& command = *sent.add_commands();
    kind == 'p' ? command.mutable_publish()->set_topic("t")
                : command.mutable_subscribe()->set_topic("t");
  }
  const auto frame =
      Frame::FromClientFrame(Bytes::Copy(sent.SerializeAsString()), {.max_frame_commands = 4});
  ASSERT_EQ(frame->parts.size(), 3U);
  EXPECT_EQ(frame->parts[0].commands, 2U);
  EXPECT_EQ(Frame::FromClientFrame(frame->bytes, {.max_frame_commands = 3}).status().message(),
            "a frame has 4 commands; the limit is 3 (--max-frame-commands)");
}

}  // namespace
}  // namespace hawser
