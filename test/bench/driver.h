#ifndef HAWSER_TEST_BENCH_DRIVER_H_
#define HAWSER_TEST_BENCH_DRIVER_H_

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"

namespace hawser::bench {

// Speaks one system's protocol on many connections from one thread, as efficiently as that protocol
// allows: commands are buffered and pipelined. Any error ends the process.
class Driver {
 public:
  virtual ~Driver() = default;

  // Connections are numbered from 0.
  virtual void Connect(size_t count) = 0;

  // These only buffer.
  virtual void Subscribe(size_t connection, std::string_view pattern) = 0;
  virtual void Publish(size_t connection, std::string_view topic, std::string_view payload) = 0;
  // For the systems that have channels.
  virtual void JoinEcho(size_t connection);
  virtual void Echo(size_t connection, std::string_view payload);

  // Sends what is buffered. Then handles all that has arrived, waiting until `deadline` if nothing
  // has.
  virtual void Poll(Time deadline) = 0;

  // Called with each message, and each echo.
  std::function<void(size_t connection, std::string_view payload)> on_payload;
  // When the bytes that are being handled were read.
  Time read_time;
  // Connects, subscribes and joins that the server has not yet confirmed.
  size_t unconfirmed = 0;
  // Whether subscribers are members of their topics, in a system that has presence.
  bool presence = false;
  // For the drivers on bare sockets. The certificate is not checked.
  bool tls = false;
};

using PortOf = std::function<int(size_t connection)>;

std::unique_ptr<Driver> MakeGrpcDriver(PortOf port_of);
// The same, but each publish asks for its acknowledgement, and is unconfirmed until then.
std::unique_ptr<Driver> MakeAcknowledgedDriver(PortOf port_of);
// The same as the first, through the gRPC library instead of bare sockets.
std::unique_ptr<Driver> MakeGrpcLibraryDriver(PortOf port_of);
// The same again, over a WebSocket.
std::unique_ptr<Driver> MakeWebSocketDriver(PortOf port_of);
// These two only publish, a call at a time on each connection. Each answer is an empty payload.
std::unique_ptr<Driver> MakePostDriver(PortOf port_of);
std::unique_ptr<Driver> MakeUnaryDriver(PortOf port_of);
// Only echoes, straight to a channel backend.
std::unique_ptr<Driver> MakeBackendDriver(PortOf port_of);
std::unique_ptr<Driver> MakeNatsDriver(PortOf port_of);
std::unique_ptr<Driver> MakeRedisDriver(PortOf port_of);
std::unique_ptr<Driver> MakeBunDriver(PortOf port_of);
// The first publishes through an action, and the second straight to Hawser.
std::unique_ptr<Driver> MakeCableDriver(PortOf port_of);
std::unique_ptr<Driver> MakeDirectCableDriver(PortOf port_of);

[[noreturn]] void Fail(std::string_view why);

inline void Driver::JoinEcho(size_t /*connection*/) { Fail("this system has no channels"); }
inline void Driver::Echo(size_t /*connection*/, std::string_view /*payload*/) {
  Fail("this system has no channels");
}

}  // namespace hawser::bench

#endif  // HAWSER_TEST_BENCH_DRIVER_H_
