#include "server/codec/protobuf/render.h"

#include "base/text.h"
#include "base/version.h"
#include "hawser/v1/broker.pb.h"
#include "proto/connection_id.h"
#include "proto/wire.h"
#include "server/limits.h"

namespace hawser::protobuf {
namespace {

v1::Error ErrorOf(const absl::Status& status) {
  v1::Error error;
  error.set_code(status.raw_code());
  error.set_message(SendableMessage(status));
  error.set_transient(Limit::MayPass(status));
  return error;
}

void Set(v1::Position& out, Position position) {
  out.set_epoch(position.epoch);
  out.set_offset(position.offset);
}

size_t VarintFieldSize(uint64_t value) { return 1 + wire::VarintSize(value); }

// Written in place, because a publisher may ask for millions of these a second.
void Append(const events::Reply& reply, bool duplicate, std::string& frame) {
  const std::string error = reply.status.ok() ? "" : ErrorOf(reply.status).SerializeAsString();
  const size_t position_size = reply.position ? 9 + VarintFieldSize(reply.position->offset) : 0;
  const size_t size = VarintFieldSize(reply.id) + VarintFieldSize(reply.sequence) +
                      (error.empty() ? 0 : wire::FieldSize(error.size())) +
                      (reply.position ? wire::FieldSize(position_size) : 0) +
                      (reply.data.empty() ? 0 : wire::FieldSize(reply.data.size())) +
                      (reply.head == 0 ? 0 : VarintFieldSize(reply.head)) +
                      (duplicate ? VarintFieldSize(1) : 0);
  const size_t start = frame.size();
  frame.resize(start + wire::FieldSize(wire::FieldSize(size)));

  wire::Writer out(&frame[start]);
  out.Begin(v1::ServerFrame::kEventsFieldNumber, wire::FieldSize(size));
  out.Begin(v1::Event::kReplyFieldNumber, size);
  out.Varint(v1::Reply::kIdFieldNumber, reply.id);
  if (!error.empty()) out.Bytes(v1::Reply::kErrorFieldNumber, error);
  if (reply.position) {
    out.Begin(v1::Reply::kPositionFieldNumber, position_size);
    out.Fixed64(v1::Position::kEpochFieldNumber, reply.position->epoch);
    out.Varint(v1::Position::kOffsetFieldNumber, reply.position->offset);
  }
  if (!reply.data.empty()) out.Bytes(v1::Reply::kDataFieldNumber, reply.data);
  out.Varint(v1::Reply::kSequenceFieldNumber, reply.sequence);
  if (reply.head != 0) out.Varint(v1::Reply::kHeadFieldNumber, reply.head);
  if (duplicate) out.Varint(v1::Reply::kDuplicateFieldNumber, 1);
}

uint64_t MillisecondsUntil(Time expiry) {
  return expiry == Time::max() ? 0 : std::max<int64_t>(ToMilliseconds(expiry - Clock::now()), 1);
}

void Fill(const events::Welcome& welcome, v1::Event& event) {
  v1::Welcome& out = *event.mutable_welcome();
  out.set_connection_id(ConnectionName(welcome.connection));
  out.set_server_version(kVersion);
  out.set_heartbeat_interval_ms(ToMilliseconds(welcome.heartbeat));
  out.set_max_message_size(welcome.max_message_size);
  out.set_max_frame_size(welcome.max_frame_size);
  out.set_max_frame_commands(welcome.max_frame_commands);
  out.set_identity(welcome.identity);
  out.set_log_id(welcome.log_id);
  out.set_unix_ms(welcome.unix_milliseconds);
  out.set_expires_in_ms(MillisecondsUntil(welcome.expires));
}

void Fill(const events::Authenticated& access, v1::Event& event) {
  v1::Authenticated& out = *event.mutable_authenticated();
  out.set_expires_in_ms(MillisecondsUntil(access.expires));
  out.mutable_publish()->Assign(access.publish.begin(), access.publish.end());
  out.mutable_subscribe()->Assign(access.subscribe.begin(), access.subscribe.end());
  for (const std::string& channel : access.channels) out.add_channels(ToUtf8(channel));
  out.set_admin(access.admin);
}

void Fill(const events::Revoked& revoked, v1::Event& event) {
  v1::Revoked& out = *event.mutable_revoked();
  revoked.topic.empty() ? out.set_handle(revoked.handle) : out.set_topic(revoked.topic);
  *out.mutable_error() = ErrorOf(revoked.why);
}

void Fill(const events::CaughtUp& caught_up, v1::Event& event) {
  event.mutable_caught_up()->set_pattern(caught_up.pattern);
}

void Fill(const events::Gap& gap, v1::Event& event) {
  event.mutable_gap()->set_topic(gap.topic);
  if (gap.position) Set(*event.mutable_gap()->mutable_position(), *gap.position);
}

void Fill(const events::Transmission& transmission, v1::Event& event) {
  event.mutable_transmission()->set_handle(transmission.handle);
  event.mutable_transmission()->set_data(transmission.data);
}

void Fill(const events::StreamChange& change, v1::Event& event) {
  v1::StreamChange& out = *event.mutable_stream_change();
  out.set_handle(change.handle);
  out.set_topic(change.topic);
  out.set_stopped(!change.position);
  if (change.position) Set(*out.mutable_position(), *change.position);
}

void Fill(const events::PresenceChange& change, v1::Event& event) {
  v1::PresenceChange& out = *event.mutable_presence();
  out.set_topic(change.topic);
  out.set_snapshot(change.snapshot);
  out.mutable_joined()->Assign(change.joined.begin(), change.joined.end());
  out.mutable_left()->Assign(change.left.begin(), change.left.end());
  out.set_more(change.more);
}

void Fill(const events::Goodbye& goodbye, v1::Event& event) {
  v1::Goodbye& out = *event.mutable_goodbye();
  out.set_reason(SendableMessage(goodbye.ending.status));
  out.set_reconnect(goodbye.ending.reconnect);
  out.set_last_sequence(goodbye.last_sequence);
  out.set_cause(std::string(kCloseReasonNames[static_cast<size_t>(goodbye.ending.reason)]));
}

struct Renderer {
  Bytes operator()(const Run& run) const { return run.bytes; }

  Bytes operator()(const events::Heartbeat& /*heartbeat*/) const { return {}; }

  Bytes operator()(const events::Interlude& /*interlude*/) const { return {}; }
  Bytes operator()(const events::Resumed& /*resumed*/) const { return {}; }

  // There may be one in every frame.
  Bytes operator()(const events::Cursor& cursor) const {
    const size_t size =
        wire::FieldSize(cursor.pattern.size()) + wire::FieldSize(cursor.value.size());
    return Bytes::Build(wire::FieldSize(wire::FieldSize(size)), [&](char* start) {
      wire::Writer out(start);
      out.Begin(v1::ServerFrame::kEventsFieldNumber, wire::FieldSize(size));
      out.Begin(v1::Event::kCursorFieldNumber, size);
      out.Bytes(v1::Cursor::kPatternFieldNumber, cursor.pattern);
      out.Bytes(v1::Cursor::kValueFieldNumber, cursor.value);
    });
  }

  Bytes operator()(const events::Reply& reply) const {
    std::string frame;
    Append(reply, /*duplicate=*/false, frame);
    return Bytes::Copy(frame);
  }

  Bytes operator()(const events::PublishReplies& replies) const {
    std::string frame;
    for (const auto& [id, sequence, result, duplicate] : replies.entries) {
      Append({id, sequence, result.status(), result.ok() ? std::optional(*result) : std::nullopt},
             duplicate, frame);
    }
    return Bytes::Copy(frame);
  }

  // The rest are rare enough for generated code.
  Bytes operator()(const auto& event) const {
    v1::ServerFrame frame;
    Fill(event, *frame.add_events());
    return Serialize(frame);
  }
};

class ServerFrameEncoding final : public Encoding {
 public:
  ServerFrameEncoding() : Encoding(/*sends_runs_as_they_are=*/true) {}

  Bytes Render(const Event& event) const override { return std::visit(Renderer(), event); }
};

}  // namespace

Bytes Serialize(const google::protobuf::MessageLite& message) {
  return Bytes::Build(message.ByteSizeLong(), [&](char* out) {
    message.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t*>(out));
  });
}

const Encoding& ServerFrames() {
  static const Encoding* const kEncoding = new ServerFrameEncoding();
  return *kEncoding;
}

Bytes RenderPublishResponse(const PublishOutcome& outcome) {
  google::protobuf::Arena arena;
  auto& response = *google::protobuf::Arena::CreateMessage<v1::PublishResponse>(&arena);
  for (const Position position : outcome.positions) Set(*response.add_positions(), position);
  for (const auto& [cause, indexes] : outcome.failures) {
    v1::PublishFailure& failure = *response.add_failures();
    *failure.mutable_error() = ErrorOf(cause);
    failure.mutable_indexes()->Add(indexes.begin(), indexes.end());
  }
  response.mutable_duplicates()->Add(outcome.duplicates.begin(), outcome.duplicates.end());
  return Serialize(response);
}

}  // namespace hawser::protobuf
