#ifndef HAWSER_SERVER_OUTBOX_EVENTS_H_
#define HAWSER_SERVER_OUTBOX_EVENTS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "base/bytes.h"
#include "base/clock.h"
#include "proto/position.h"
#include "server/outbox/ending.h"

// Encodes events. Each result is a whole ServerFrame, and so is any concatenation of them.
namespace hawser::events {

struct Reply {
  uint64_t id = 0;
  uint64_t sequence = 0;
  absl::Status status;
  std::optional<Position> position;
  uint64_t head = 0;
  std::string_view data;

  // A command that succeeds is answered only if it asked to be.
  bool wanted() const { return id != 0 || !status.ok(); }
};

struct Welcome {
  uint64_t connection = 0;
  std::string_view identity;
  Duration heartbeat{};
  size_t max_message_size = 0;
  size_t max_frame_size = 0;
  size_t max_frame_commands = 0;
};

struct PresenceChange {
  std::string_view topic;
  bool snapshot = false;
  std::vector<std::string_view> joined;
  std::vector<std::string_view> left;
};

void Append(const Reply& reply, std::string& frame);
Bytes Encode(const Reply& reply);
Bytes Encode(const Welcome& welcome);
// As many events as it takes: none if there is nothing to say.
std::vector<Bytes> Encode(const PresenceChange& change);
// A pattern has no position.
Bytes Gap(std::string_view topic, std::optional<Position> position);
Bytes Transmission(std::string_view handle, std::string_view data);
// Without a position, the stream has stopped.
Bytes StreamChange(std::string_view handle, std::string_view topic,
                   std::optional<Position> position);
Bytes Goodbye(const Ending& ending, uint64_t last_sequence);

// A status's message as it may be sent: valid UTF-8, and short enough for a gRPC trailer.
std::string SendableMessage(const absl::Status& status);

}  // namespace hawser::events

#endif  // HAWSER_SERVER_OUTBOX_EVENTS_H_
