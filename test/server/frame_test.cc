#include <random>
#include <set>

#include "absl/strings/escaping.h"
#include "base/logging.h"
#include "google/protobuf/stubs/logging.h"
#include "google/protobuf/text_format.h"
#include "google/protobuf/wire_format.h"
#include "gtest/gtest.h"
#include "proto/wire.h"
#include "server/budget/plan.h"
#include "server/codec/protobuf/parse.h"
#include "test/server/frame_model.h"

namespace hawser {
namespace {

// Every kind but a publish, with every field set in at least one.
const std::vector<v1::Command>& OtherCommands() {
  static const auto kCommands = [] {
    std::vector<v1::Command> commands;
    for (const char* text : {
             "subscribe { topic: 'a.*' }",
             "subscribe { topic: 'a' since { epoch: 7 offset: 3 } presence: PRESENCE_JOIN }",
             "subscribe { topic: 'a' last: 0 } traceparent: 't'",
             "subscribe { topic: '*' cursor: 'c' resumable: true }",
             "subscribe { topic: 'a' since_unix_ms: -5 }",
             "unsubscribe { topic: 'a' }",
             "join { channel: 'c' handle: 'h' params { key: 'k' value: 'v' } }",
             "join { since { key: 'a' value { epoch: 1 offset: 2 } } }",
             "perform { handle: 'h' action: 'a' data: 'd' idempotency_key: 'k' }",
             "leave { handle: 'h' }",
             "authenticate { token: 't' }",
         }) {
      HAWSER_CHECK(google::protobuf::TextFormat::ParseFromString(text, &commands.emplace_back()));
    }
    return commands;
  }();
  return kCommands;
}

std::string RandomFrame(std::mt19937& random) {
  v1::ClientFrame frame;
  for (size_t i = random() % 4; i > 0; --i) {
    v1::Command& command = *frame.add_commands();
    command.set_id(random() % 2 == 0 ? 0 : uint64_t{random()} << (random() % 33));
    if (random() % 4 == 0) {
      command.MergeFrom(OtherCommands()[random() % OtherCommands().size()]);
      continue;
    }
    v1::Publication& publication = *command.mutable_publish();
    publication.set_topic(random() % 2 == 0 ? "a" : "é");
    publication.set_data(std::string(random() % 8 == 0 ? 200 : random() % 3, 'x'));
    for (size_t h = random() % 3; h > 0; --h) {
      (*publication.mutable_headers())[std::string(h - 1, 'k')] = std::string(random() % 2, 'v');
    }
    if (random() % 4 == 0) publication.set_idempotency_key("é");
  }
  if (random() % 4 == 0) {
    v1::Numbering& numbering = *frame.mutable_numbering();
    numbering.set_publisher(std::string(16, 'p'));
    numbering.set_stream(random() % 300);
    numbering.set_first(random());
    numbering.set_unanswered(random() % 3);
    numbering.set_first_sent_unix_ms(static_cast<int64_t>(random() % 3));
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

// The scan is written by hand, so this is what fails when Publication gains a field.
TEST(Frame, EveryFieldOfAPublicationIsScanned) {
  using google::protobuf::internal::WireFormat;
  const google::protobuf::Descriptor& type = *v1::Publication::descriptor();
  for (int i = 0; i < type.field_count(); ++i) {
    const google::protobuf::FieldDescriptor& field = *type.field(i);
    ASSERT_EQ(WireFormat::WireTypeForField(&field), 2)
        << "give " << field.name() << " a value here";
    // As text or as a map's entry, these bytes are valid. The unknown field forces a second scan.
    const std::string publication =
        static_cast<char>(wire::BytesTag(field.number())) + std::string("\3\n\1k\x78\1");
    const std::string request = "\n" + (static_cast<char>(publication.size()) + publication);
    const auto frame = protobuf::ParsePublishRequest(Bytes::Copy(request), {});
    EXPECT_EQ(frame.status(), absl::OkStatus()) << field.name();
  }
}

// Commands are copied out field by field, so this is what fails when one gains a field.
TEST(Frame, EveryFieldOfEveryOtherCommandIsKept) {
  std::set<const google::protobuf::FieldDescriptor*> tried;
  for (const v1::Command& command : OtherCommands()) {
    v1::ClientFrame frame;
    *frame.add_commands() = command;
    EXPECT_EQ(DifferenceFromProtobuf(frame.SerializeAsString()), "");
    const auto& kind = command.GetReflection()->GetMessage(
        command, v1::Command::descriptor()->FindFieldByNumber(command.kind_case()));
    std::vector<const google::protobuf::FieldDescriptor*> set;
    kind.GetReflection()->ListFields(kind, &set);
    tried.insert(set.begin(), set.end());
  }
  const auto& kinds = *v1::Command::descriptor()->FindOneofByName("kind");
  for (int k = 0; k < kinds.field_count(); ++k) {
    const google::protobuf::Descriptor* type = kinds.field(k)->message_type();
    for (int i = 0; type != v1::Publication::descriptor() && i < type->field_count(); ++i) {
      EXPECT_TRUE(tried.contains(type->field(i))) << type->field(i)->full_name();
    }
  }
}

TEST(Frame, ItsFootprintCountsEveryCommandsText) {
  v1::ClientFrame sent;
  sent.add_commands()->mutable_leave()->set_handle(std::string(kMiB, 'x'));
  EXPECT_GT(protobuf::ParseClientFrame(Bytes::Copy(sent.SerializeAsString()), {})->footprint(),
            2 * kMiB);
}

std::string Joins(int joins, int params) {
  v1::ClientFrame frame;
  for (int i = 0; i < joins; ++i) {
    auto& map = *frame.add_commands()->mutable_join()->mutable_params();
    for (int p = 0; p < params; ++p) map[std::to_string(p)];
  }
  return frame.SerializeAsString();
}

TEST(Frame, TheLargestThatIsAllowedStaysWithinThePlan) {
  for (const std::string& bytes : {Joins(1, 65'536), Joins(256, 256), Joins(65'536, 1)}) {
    const absl::StatusOr<Frame> frame = protobuf::ParseClientFrame(Bytes::Copy(bytes), {});
    ASSERT_EQ(frame.status(), absl::OkStatus());
    EXPECT_LT(frame->footprint(), LargestParsedFrame({}));
  }
}

TEST(Frame, OneThatWouldSwellWhenParsedIsRefusedFirst) {
  std::string unknown;
  for (int i = 0; i < 70'000; ++i) unknown += "\x78\1";
  v1::ClientFrame inside;
  ASSERT_TRUE(inside.add_commands()->mutable_perform()->ParseFromString(unknown));
  for (const std::string& bytes : {Joins(1, 65'537), Joins(257, 256), unknown,
                                   "\x7b" + unknown + "\x7c", inside.SerializeAsString()}) {
    const absl::Status status = protobuf::ParseClientFrame(Bytes::Copy(bytes), {}).status();
    EXPECT_TRUE(status.ToString().contains("unknown fields; the limit is 65536")) << status;
  }
}

TEST(Frame, APublishWithATraceparentIsAPartAlone) {
  v1::ClientFrame sent;
  for (const char* traceparent : {"", "", "a", "b", ""}) {
    v1::Command& command = *sent.add_commands();
    command.mutable_publish()->set_topic("t");
    command.set_traceparent(traceparent);
  }
  EXPECT_EQ(DifferenceFromProtobuf(sent.SerializeAsString()), "");
  EXPECT_EQ(protobuf::ParseClientFrame(Bytes::Copy(sent.SerializeAsString()), {})->parts.size(),
            4U);
}

TEST(Frame, ConsecutivePublishesAreOnePart) {
  v1::ClientFrame sent;
  for (const char kind : std::string("ppsp")) {
    v1::Command& command = *sent.add_commands();
    kind == 'p' ? command.mutable_publish()->set_topic("t")
                : command.mutable_subscribe()->set_topic("t");
  }
  const auto frame =
      protobuf::ParseClientFrame(Bytes::Copy(sent.SerializeAsString()), {.max_frame_commands = 4});
  ASSERT_EQ(frame->parts.size(), 3U);
  EXPECT_EQ(frame->parts[0].commands, 2U);
  EXPECT_EQ(protobuf::ParseClientFrame(frame->bytes, {.max_frame_commands = 3}).status().message(),
            "a frame has 4 commands; the limit is 3 (--max-frame-commands)");
}

}  // namespace
}  // namespace hawser
