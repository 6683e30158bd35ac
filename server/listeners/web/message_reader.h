#ifndef HAWSER_SERVER_LISTENERS_WEB_MESSAGE_READER_H_
#define HAWSER_SERVER_LISTENERS_WEB_MESSAGE_READER_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <variant>

#include "absl/status/status.h"
#include "base/bytes.h"
#include "server/listeners/web/request.h"

namespace hawser::web {

// The reading half of a server's WebSocket, which is Beast's: the handshake, frames, masks and
// pings. It never blocks, and holds no buffer for a message until that starts to come. Only one
// thread may ever call it.
//
// The caller writes all messages, and the Close. Beast would spend a system call on each piece of a
// message, and would answer a client's Close ahead of the replies that are still owed.
class MessageReader {
 public:
  class Wire {
   public:
    virtual ~Wire() = default;

    // Returns how much it has filled, which is nothing if no more has come yet.
    virtual size_t Receive(std::span<char> buffer) = 0;
    // Gets the answer to the handshake, and then the pongs for each read.
    virtual void Answer(std::string_view bytes) = 0;
  };

  struct Pending {};
  struct Closed {};  // By the client, in good order.
  struct Fault {
    uint16_t close_code;  // From RFC 6455.
    absl::Status why;
  };
  using Result = std::variant<Pending, Bytes, Closed, Fault>;

  enum class Kind : uint8_t { kBinary, kText };

  // A message of the other kind is a Fault.
  MessageReader(Wire& wire, size_t largest_message, Kind kind = Kind::kBinary);
  ~MessageReader();

  // Fails, and answers nothing, unless the request opens a WebSocket. The answer names the
  // subprotocol, unless that is empty.
  absl::Status Accept(const Request& request, std::string_view subprotocol);

  // The next message. REQUIRES: it has not returned Closed or a Fault.
  Result Read();
  // The memory of a message that has come in part.
  size_t held() const;
  // To be called about once a second. Renews the allowance for bytes that bring no message.
  void Tick();

 private:
  class State;

  const std::unique_ptr<State> state_;
};

// The first of the subprotocols that the request asks for which is known, or nothing.
std::string_view ChooseSubprotocol(const Request& request, std::span<const std::string_view> known);

}  // namespace hawser::web

#endif  // HAWSER_SERVER_LISTENERS_WEB_MESSAGE_READER_H_
