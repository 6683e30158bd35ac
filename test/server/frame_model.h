#ifndef HAWSER_TEST_SERVER_FRAME_MODEL_H_
#define HAWSER_TEST_SERVER_FRAME_MODEL_H_

#include <string>
#include <type_traits>

#include "hawser/v1/broker.pb.h"
#include "server/codec/protobuf/parse.h"
#include "server/codec/run.h"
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
    delivered.set_idempotency_key(std::string(publication.key));
  } else {
    delivered.set_topic("encoded as an invalid frame");
  }
  return delivered;
}

inline void Rebuild(Position position, v1::Position& rebuilt) {
  rebuilt.set_epoch(position.epoch);
  rebuilt.set_offset(position.offset);
}

inline void Rebuild(const Command& command, v1::Command& rebuilt) {
  rebuilt.set_id(command.id);
  rebuilt.set_traceparent(command.traceparent);
  if (const auto* subscribe = command.As<commands::Subscribe>()) {
    v1::Subscribe& out = *rebuilt.mutable_subscribe();
    out.set_topic(subscribe->topic);
    out.set_presence(static_cast<v1::Presence>(subscribe->presence));
    if (const auto* since = std::get_if<Position>(&subscribe->start))
      Rebuild(*since, *out.mutable_since());
    if (const auto* last = std::get_if<Last>(&subscribe->start)) out.set_last(last->count);
    if (const auto* cursor = std::get_if<Cursor>(&subscribe->start)) out.set_cursor(cursor->value);
    if (const auto* time = std::get_if<Since>(&subscribe->start))
      out.set_since_unix_ms(time->unix_milliseconds());
    out.set_resumable(subscribe->resumable);
  } else if (const auto* unsubscribe = command.As<commands::Unsubscribe>()) {
    rebuilt.mutable_unsubscribe()->set_topic(unsubscribe->topic);
  } else if (const auto* join = command.As<commands::Join>()) {
    v1::Join& out = *rebuilt.mutable_join();
    out.set_channel(join->channel);
    out.set_handle(join->handle);
    out.mutable_params()->insert(join->params.begin(), join->params.end());
    for (const auto& [topic, since] : join->since) Rebuild(since, (*out.mutable_since())[topic]);
  } else if (const auto* perform = command.As<commands::Perform>()) {
    rebuilt.mutable_perform()->set_handle(perform->handle);
    rebuilt.mutable_perform()->set_action(perform->action);
    rebuilt.mutable_perform()->set_data(perform->data);
    rebuilt.mutable_perform()->set_idempotency_key(perform->key);
  } else if (const auto* leave = command.As<commands::Leave>()) {
    rebuilt.mutable_leave()->set_handle(leave->handle);
  } else if (const auto* authenticate = command.As<commands::Authenticate>()) {
    rebuilt.mutable_authenticate()->set_token(authenticate->token);
  }
}

// Both return the number of commands.
inline size_t Rebuild(const Frame& frame, v1::ClientFrame& rebuilt) {
  const Publication* publication = frame.publications.data();
  for (const Frame::Part& part : frame.parts) {
    if (part.command != nullptr) Rebuild(*part.command, *rebuilt.add_commands());
    for (size_t i = 0; part.command == nullptr && i < part.commands; ++i, ++publication) {
      v1::Command& command = *rebuilt.add_commands();
      command.set_traceparent(std::string(part.traceparent));
      command.set_id(publication->command_id);
      *command.mutable_publish() = AsDelivered(*publication);
    }
  }
  if (frame.numbering) {
    v1::Numbering& out = *rebuilt.mutable_numbering();
    out.set_publisher(frame.numbering->publisher);
    out.set_stream(frame.numbering->stream);
    out.set_first(frame.numbering->first);
    out.set_unanswered(frame.numbering->unanswered);
    out.set_first_sent_unix_ms(frame.numbering->first_sent);
  }
  return rebuilt.commands_size();
}

inline size_t Rebuild(const Frame& frame, v1::PublishRequest& rebuilt) {
  for (const Publication& publication : frame.publications) {
    *rebuilt.add_publications() = AsDelivered(publication);
  }
  rebuilt.set_report_each(frame.report_each);
  return rebuilt.publications_size();
}

// Puts the bytes through the frame scanner and the message encoder, and through Protobuf's own
// parser, as a ClientFrame or a PublishRequest. Returns how the two differ, or "".
template <typename Message = v1::ClientFrame>
std::string DifferenceFromProtobuf(const std::string& bytes) {
  constexpr auto kScan = std::is_same_v<Message, v1::ClientFrame> ? protobuf::ParseClientFrame
                                                                  : protobuf::ParsePublishRequest;
  Message expected;
  bool valid = expected.ParseFromString(bytes);
  if constexpr (std::is_same_v<Message, v1::ClientFrame>) {
    const v1::Numbering& said = expected.numbering();
    valid &= !expected.has_numbering() || Numbering{said.publisher(), said.stream(), said.first(),
                                                    said.unanswered(), said.first_sent_unix_ms()}
                                              .Validate()
                                              .ok();
  }
  const absl::StatusOr<Frame> frame = kScan(Bytes::Copy(bytes), Options());
  if (frame.ok() != valid) return valid ? "refused a valid frame" : "accepted an invalid frame";
  if (!valid) return "";

  Message actual;
  if (Rebuild(*frame, actual) != frame->commands) return "miscounted";
  return Difference(expected, actual);
}

}  // namespace hawser

#endif  // HAWSER_TEST_SERVER_FRAME_MODEL_H_
