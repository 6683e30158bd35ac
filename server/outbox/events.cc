#include "server/outbox/events.h"

#include "base/status.h"
#include "base/text.h"
#include "base/version.h"
#include "hawser/v1/broker.pb.h"
#include "proto/connection_id.h"
#include "proto/wire.h"
#include "server/limits.h"

namespace hawser::events {
namespace {

template <typename Fill>
Bytes EncodeEvent(const Fill& fill) {
  v1::ServerFrame frame;
  fill(*frame.add_events());
  return Bytes::Build(frame.ByteSizeLong(), [&](char* out) {
    frame.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t*>(out));
  });
}

void Set(v1::Position& out, Position position) {
  out.set_epoch(position.epoch);
  out.set_offset(position.offset);
}

size_t VarintFieldSize(uint64_t value) { return 1 + wire::VarintSize(value); }

}  // namespace

// Written in place, because a publisher may ask for millions of these a second.
void Append(const Reply& reply, std::string& frame) {
  std::string error;
  if (!reply.status.ok()) {
    v1::Error message;
    message.set_code(reply.status.raw_code());
    message.set_message(SendableMessage(reply.status));
    message.set_transient(Limit::MayPass(reply.status));
    error = message.SerializeAsString();
  }
  const size_t position_size = reply.position ? 9 + VarintFieldSize(reply.position->offset) : 0;
  const size_t size = VarintFieldSize(reply.id) + VarintFieldSize(reply.sequence) +
                      (error.empty() ? 0 : wire::FieldSize(error.size())) +
                      (reply.position ? wire::FieldSize(position_size) : 0) +
                      (reply.data.empty() ? 0 : wire::FieldSize(reply.data.size())) +
                      (reply.head == 0 ? 0 : VarintFieldSize(reply.head));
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
}

Bytes Encode(const Reply& reply) {
  std::string frame;
  Append(reply, frame);
  return Bytes::Copy(frame);
}

Bytes Encode(const Welcome& welcome) {
  return EncodeEvent([&](v1::Event& event) {
    v1::Welcome& out = *event.mutable_welcome();
    out.set_connection_id(ConnectionName(welcome.connection));
    out.set_server_version(kVersion);
    out.set_heartbeat_interval_ms(ToMilliseconds(welcome.heartbeat));
    out.set_max_message_size(welcome.max_message_size);
    out.set_max_frame_size(welcome.max_frame_size);
    out.set_max_frame_commands(welcome.max_frame_commands);
    out.set_identity(std::string(welcome.identity));
  });
}

std::vector<Bytes> Encode(const PresenceChange& change) {
  constexpr size_t kNamesPerEvent = 1000;
  const size_t total = change.joined.size() + change.left.size();
  std::vector<Bytes> all;
  for (size_t next = 0; next < total || (all.empty() && change.snapshot);) {
    all.push_back(EncodeEvent([&](v1::Event& event) {
      v1::PresenceChange& out = *event.mutable_presence();
      out.set_topic(std::string(change.topic));
      out.set_snapshot(change.snapshot && next == 0);
      for (const size_t end = std::min(total, next + kNamesPerEvent); next < end; ++next) {
        if (next < change.joined.size()) {
          out.add_joined(std::string(change.joined[next]));
        } else {
          out.add_left(std::string(change.left[next - change.joined.size()]));
        }
      }
      out.set_more(next < total);
    }));
  }
  return all;
}

Bytes Gap(std::string_view topic, std::optional<Position> position) {
  return EncodeEvent([&](v1::Event& event) {
    event.mutable_gap()->set_topic(std::string(topic));
    if (position) Set(*event.mutable_gap()->mutable_position(), *position);
  });
}

Bytes Transmission(std::string_view handle, std::string_view data) {
  return EncodeEvent([&](v1::Event& event) {
    event.mutable_transmission()->set_handle(std::string(handle));
    event.mutable_transmission()->set_data(std::string(data));
  });
}

Bytes StreamChange(std::string_view handle, std::string_view topic,
                   std::optional<Position> position) {
  return EncodeEvent([&](v1::Event& event) {
    v1::StreamChange& out = *event.mutable_stream_change();
    out.set_handle(std::string(handle));
    out.set_topic(std::string(topic));
    out.set_stopped(!position);
    if (position) Set(*out.mutable_position(), *position);
  });
}

Bytes Goodbye(const Ending& ending, uint64_t last_sequence) {
  return EncodeEvent([&](v1::Event& event) {
    v1::Goodbye& out = *event.mutable_goodbye();
    out.set_reason(SendableMessage(ending.status));
    out.set_reconnect(ending.reconnect);
    out.set_last_sequence(last_sequence);
    out.set_cause(std::string(kCloseReasonNames[static_cast<size_t>(ending.reason)]));
  });
}

std::string SendableMessage(const absl::Status& status) {
  constexpr size_t kLongest = 800;
  return ToUtf8(MessageOf(status).substr(0, kLongest));
}

}  // namespace hawser::events
