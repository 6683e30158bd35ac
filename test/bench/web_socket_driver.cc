#include "test/bench/web_socket_driver.h"

#include "fmt/core.h"

namespace hawser::bench {

void WebSocketDriver::Greet(size_t connection) {
  Output(connection) += fmt::format(
      "GET {} HTTP/1.1\r\nHost: localhost\r\nOrigin: {}://localhost\r\nUpgrade: websocket\r\n"
      "Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Protocol: hawser.v1\r\n"
      "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n",
      path_, tls ? "https" : "http");
}

// With a mask of zeros, which costs the server the same as any other.
void WebSocketDriver::SendFrame(size_t connection, int opcode, std::string_view start,
                                std::string_view rest) {
  const size_t size = start.size() + rest.size();
  int size_bytes = size < 126 ? 0 : size <= UINT16_MAX ? 2 : 8;
  std::string& out = Output(connection) += static_cast<char>(0x80 | opcode);
  out += static_cast<char>(0x80 | (size_bytes == 0 ? size : size_bytes == 2 ? 126 : 127));
  while (size_bytes-- > 0) out += static_cast<char>(size >> (8 * size_bytes));
  out.append(4, '\0').append(start).append(rest);
}

size_t WebSocketDriver::Parse(size_t connection, std::string_view input) {
  if (input.front() == 'H') {
    const size_t end = input.find("\r\n\r\n");
    if (end == std::string_view::npos) return 0;
    if (!input.starts_with("HTTP/1.1 101")) Fail(input);
    return end + 4;
  }
  if (input.size() < 2) return 0;
  const auto byte = [&](size_t i) { return static_cast<size_t>(static_cast<uint8_t>(input[i])); };
  const size_t start = byte(1) < 126 ? 2 : byte(1) == 126 ? 4 : 10;
  if (input.size() < start) return 0;
  size_t size = start == 2 ? byte(1) : 0;
  for (size_t i = 2; i < start; ++i) size = size << 8 | byte(i);
  if (input.size() < start + size) return 0;
  constexpr int kPing = 9;
  constexpr int kPong = 10;
  if (const std::string_view payload = input.substr(start, size); byte(0) == (0x80 | kPing)) {
    SendFrame(connection, kPong, payload, "");
  } else if (std::cmp_equal(byte(0), 0x80 | opcode_)) {
    OnMessage(connection, payload);
  } else {
    Fail("the server closed a WebSocket, or sent a fragment");
  }
  return start + size;
}

void ConnectDriver::Poll(Time deadline) {
  for (const size_t connection : dirty_) {
    while (!outgoing_[connection].empty()) Send(connection, outgoing_[connection].Take());
  }
  dirty_.clear();
  SocketDriver::Poll(deadline);
}

Frames& ConnectDriver::Outgoing(size_t connection) {
  outgoing_.resize(std::max(outgoing_.size(), connection + 1));
  if (outgoing_[connection].empty()) dirty_.push_back(connection);
  return outgoing_[connection];
}

}  // namespace hawser::bench
