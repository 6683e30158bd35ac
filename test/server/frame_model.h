#ifndef HAWSER_TEST_SERVER_FRAME_MODEL_H_
#define HAWSER_TEST_SERVER_FRAME_MODEL_H_

#include <string>
#include <type_traits>

#include "server/dispatcher/frame.h"
#include "test/proto/difference.h"

namespace hawser {

// What a subscriber would receive. If that is not valid Protobuf, a publication that says so.
inline v1::Publication AsDelivered(const Publication& publication) {
  const Run run = Run::Encode({&publication, 1}, {1, 1}, "", Time());
  v1::Publication delivered;
  if (v1::ServerFrame sent; sent.ParseFromString(std::string(run.bytes.view()))) {
    const v1::Message& message = sent.events(0).message();
    delivered.set_topic(message.topic());
    delivered.set_data(message.data());
    *delivered.mutable_headers() = message.headers();
  } else {
    delivered.set_topic("encoded as an invalid frame");
  }
  return delivered;
}

// Both return the number of commands.
inline size_t Rebuild(const Frame& frame, v1::ClientFrame& rebuilt) {
  const Publication* publication = frame.publications.data();
  for (const Frame::Part& part : frame.parts) {
    if (part.command != nullptr) *rebuilt.add_commands() = *part.command;
    for (size_t i = 0; part.command == nullptr && i < part.commands; ++i, ++publication) {
      v1::Command& command = *rebuilt.add_commands();
      command.set_traceparent(std::string(part.traceparent));
      command.set_id(publication->command_id);
      *command.mutable_publish() = AsDelivered(*publication);
    }
  }
  return rebuilt.commands_size();
}

inline size_t Rebuild(const Frame& frame, v1::PublishRequest& rebuilt) {
  for (const Publication& publication : frame.publications) {
    *rebuilt.add_publications() = AsDelivered(publication);
  }
  return rebuilt.publications_size();
}

// Puts the bytes through the frame scanner and the message encoder, and through Protobuf's own
// parser, as a ClientFrame or a PublishRequest. Returns how the two differ, or "".
template <typename Message = v1::ClientFrame>
std::string DifferenceFromProtobuf(const std::string& bytes) {
  constexpr auto kScan =
      std::is_same_v<Message, v1::ClientFrame> ? Frame::FromClientFrame : Frame::FromPublishRequest;
  Message expected;
  const bool valid = expected.ParseFromString(bytes);
  const absl::StatusOr<Frame> frame = kScan(Bytes::Copy(bytes), Options());
  if (frame.ok() != valid) return valid ? "refused a valid frame" : "accepted an invalid frame";
  if (!valid) return "";

  Message actual;
  if (Rebuild(*frame, actual) != frame->commands) return "miscounted";
  return Difference(expected, actual);
}

}  // namespace hawser

#endif  // HAWSER_TEST_SERVER_FRAME_MODEL_H_
