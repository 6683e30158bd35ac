#ifndef HAWSER_TEST_BENCH_WEB_SOCKET_DRIVER_H_
#define HAWSER_TEST_BENCH_WEB_SOCKET_DRIVER_H_

#include <string_view>
#include <vector>

#include "test/bench/frames.h"
#include "test/bench/socket_driver.h"

namespace hawser::bench {

// The part of a driver that is the same for every protocol over WebSocket. No server here fragments
// its messages.
class WebSocketDriver : public SocketDriver {
 protected:
  WebSocketDriver(PortOf port_of, const char* path, bool text)
      : SocketDriver(std::move(port_of)), path_(path), opcode_(text ? 1 : 2) {}

  virtual void OnMessage(size_t connection, std::string_view message) = 0;
  // Buffers one message, which is these two end to end.
  void Send(size_t connection, std::string_view start, std::string_view rest = "") {
    SendFrame(connection, opcode_, start, rest);
  }

 private:
  void Greet(size_t connection) final;
  size_t Parse(size_t connection, std::string_view input) final;
  void SendFrame(size_t connection, int opcode, std::string_view start, std::string_view rest);

  const char* const path_;
  const int opcode_;
};

// Carries Hawser's frames over /connect.
class ConnectDriver : public WebSocketDriver {
 public:
  explicit ConnectDriver(PortOf port_of) : WebSocketDriver(std::move(port_of), "/connect", false) {}

  void Poll(Time deadline) final;

 protected:
  virtual void OnFrame(size_t connection, std::string_view frame) = 0;
  Frames& Outgoing(size_t connection);

 private:
  void OnMessage(size_t connection, std::string_view message) final {
    OnFrame(connection, message);
  }

  std::vector<Frames> outgoing_;
  std::vector<size_t> dirty_;
};

}  // namespace hawser::bench

#endif  // HAWSER_TEST_BENCH_WEB_SOCKET_DRIVER_H_
