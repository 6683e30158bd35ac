#ifndef HAWSER_SERVER_CODEC_EVENT_H_
#define HAWSER_SERVER_CODEC_EVENT_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "base/clock.h"
#include "proto/position.h"
#include "server/codec/ending.h"
#include "server/codec/run.h"

// What the broker can tell a client, before it is given an encoding. broker.proto explains each.
namespace hawser {

class PatternReplay;

namespace events {

struct Reply {
  // A command that succeeds is answered only if it asked to be.
  bool wanted() const { return id != 0 || !status.ok(); }

  uint64_t id = 0;
  uint64_t sequence = 0;
  absl::Status status;
  std::optional<Position> position;
  uint64_t head = 0;
  std::string data;
};

// The replies to many publishes. They travel together, since there may be millions a second.
struct PublishReplies {
  struct Entry {
    uint64_t id;
    uint64_t sequence;
    absl::StatusOr<Position> result;
    bool duplicate = false;
  };
  std::vector<Entry> entries;
};

struct Welcome {
  uint64_t connection = 0;
  std::string identity;
  Duration heartbeat{};
  size_t max_message_size = 0;
  size_t max_frame_size = 0;
  size_t max_frame_commands = 0;
  uint64_t log_id = 0;
  int64_t unix_milliseconds = 0;
  Time expires = Time::max();
};

struct Authenticated {
  Time expires;
  std::vector<std::string> publish;
  std::vector<std::string> subscribe;
  std::vector<std::string> channels;
  bool admin = false;
};

// It has a topic or a handle.
struct Revoked {
  std::string topic;
  std::string handle;
  absl::Status why;
};

struct Cursor {
  std::string pattern;
  std::string value;
};

struct CaughtUp {
  std::string pattern;
};

// Stands in an outbox for a pattern's replay, which the writer pulls before it takes anything
// later. Without a replay it says that cursors end here. It is never rendered.
struct Interlude {
  std::shared_ptr<PatternReplay> replay;
  // How the connection's other subscriptions have changed since the last interlude that said so:
  // each topic or pattern, and whether it is held now. The replay passes over what they bring.
  std::vector<std::pair<std::string, bool>> changes;
};

struct Gap {
  std::string topic;
  std::optional<Position> position;  // A pattern has none.
};

struct Transmission {
  std::string handle;
  std::string data;
};

struct StreamChange {
  std::string handle;
  std::string topic;
  std::optional<Position> position;  // Without one, the stream has stopped.
  // If an Action Cable client has asked for its history: the offset at which that ends.
  std::optional<uint64_t> replays_to;
};

// For an Action Cable client that has asked for a subscription's history: each stream of it that
// can resume has now started.
struct Resumed {
  std::string handle;
  bool all = true;
};

struct PresenceChange {
  std::string topic;
  std::vector<std::string> joined;
  std::vector<std::string> left;
  bool snapshot = false;
  bool more = false;
};

struct Goodbye {
  Ending ending;
  uint64_t last_sequence = 0;
};

// Shows an idle client that the broker is still there.
struct Heartbeat {};

}  // namespace events

using Event =
    std::variant<Run, events::Reply, events::PublishReplies, events::Welcome, events::Gap,
                 events::Transmission, events::StreamChange, events::PresenceChange,
                 events::Goodbye, events::Heartbeat, events::Cursor, events::CaughtUp,
                 events::Interlude, events::Authenticated, events::Revoked, events::Resumed>;

// The topic or pattern that an event is about, or "".
std::string_view TopicOf(const Event& event);

struct EventSize {
  size_t sent;  // About what a client receives for it. Limits on unsent bytes go by this.
  size_t held;  // The memory that it points to.
};
EventSize SizeOf(const Event& event);

// Frees what a reply holds and would never send, so that it cannot take far more memory in an
// outbox than it counts for.
void Trim(events::Reply& reply);

// A status's message as it may be sent: valid UTF-8, and short enough for a gRPC trailer.
std::string SendableMessage(const absl::Status& status);

}  // namespace hawser

#endif  // HAWSER_SERVER_CODEC_EVENT_H_
