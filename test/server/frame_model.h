#ifndef HAWSER_TEST_SERVER_FRAME_MODEL_H_
#define HAWSER_TEST_SERVER_FRAME_MODEL_H_

#include <string>

#include "google/protobuf/util/message_differencer.h"
#include "server/dispatcher/frame.h"

namespace hawser {

// Puts the bytes through the frame scanner and the message encoder, and through Protobuf's own
// parser. Returns how the two differ, or "".
inline std::string DifferenceFromProtobuf(const std::string& bytes) {
  v1::ClientFrame expected;
  const bool valid = expected.ParseFromString(bytes);
  const absl::StatusOr<Frame> frame = Frame::FromClientFrame(Bytes::Copy(bytes), Options());
  if (frame.ok() != valid) return valid ? "refused a valid frame" : "accepted an invalid frame";
  if (!valid) return "";

  v1::ClientFrame actual;
  const Publication* publication = frame->publications.data();
  for (const Frame::Part& part : frame->parts) {
    if (part.command != nullptr) *actual.add_commands() = *part.command;
    for (size_t i = 0; part.command == nullptr && i < part.commands; ++i, ++publication) {
      const Run run = Run::Encode({publication, 1}, {1, 1}, "", Time());
      v1::ServerFrame sent;
      if (!sent.ParseFromString(std::string(run.bytes.view()))) return "encoded an invalid frame";
      const v1::Message& message = sent.events(0).message();
      v1::Command& command = *actual.add_commands();
      command.set_id(publication->command_id);
      command.mutable_publish()->set_topic(message.topic());
      command.mutable_publish()->set_data(message.data());
      *command.mutable_publish()->mutable_headers() = message.headers();
    }
  }
  if (static_cast<int>(frame->commands) != expected.commands_size()) return "miscounted";
  expected.DiscardUnknownFields();
  actual.DiscardUnknownFields();
  if (google::protobuf::util::MessageDifferencer::Equals(expected, actual)) return "";
  return "expected " + expected.ShortDebugString() + ", got " + actual.ShortDebugString();
}

}  // namespace hawser

#endif  // HAWSER_TEST_SERVER_FRAME_MODEL_H_
