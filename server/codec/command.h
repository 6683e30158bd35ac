#ifndef HAWSER_SERVER_CODEC_COMMAND_H_
#define HAWSER_SERVER_CODEC_COMMAND_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "base/bytes.h"
#include "proto/position.h"

// What a client can ask for, whatever it was encoded in. broker.proto explains each. Nothing here
// has been validated, but all text is UTF-8. A publish is a Publication instead, because those come
// by the million and are never copied.
namespace hawser {
namespace commands {

// An empty command, or one from a later version of the protocol.
struct Unknown {};

struct Subscribe {
  std::string topic;
  Start start;
  Presence presence = Presence::kNone;  // It may be none of the enumerators.
  bool resumable = false;
};

struct Unsubscribe {
  std::string topic;
};

struct Join {
  std::string channel;
  std::string handle;
  std::map<std::string, std::string, std::less<>> params;
  std::map<std::string, Position> since;
};

struct Perform {
  std::string handle;
  std::string action;
  std::string data;
  std::string key;
};

struct Leave {
  std::string handle;
};

// A frame of an Action Cable client. Rails gets the text, and the rest is what the broker has made
// of it. Whatever that lacks is empty.
struct Cable {
  enum class Verb { kOther, kSubscribe, kUnsubscribe, kMessage, kHistory };

  // Where a subscription's streams resume.
  struct History {
    std::map<std::string, Position> positions;  // By topic.
    std::optional<Since> since;                 // For the others.
  };

  Bytes text;
  Verb verb = Verb::kOther;
  std::string identifier;
  std::string channel;
  std::string action;
  std::unique_ptr<History> history;
};

struct Authenticate {
  std::string token;
  bool opens = false;  // The connection sets it: this renews nothing, but came with the client.
};

}  // namespace commands

struct Command {
  // Null if the command is of another kind.
  template <typename Kind>
  const Kind* As() const {
    return std::get_if<Kind>(&kind);
  }

  uint64_t id = 0;
  std::string traceparent;
  std::variant<commands::Unknown, commands::Subscribe, commands::Unsubscribe, commands::Join,
               commands::Perform, commands::Leave, commands::Authenticate, commands::Cable>
      kind;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_CODEC_COMMAND_H_
