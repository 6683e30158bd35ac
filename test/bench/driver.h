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
};

using PortOf = std::function<int(size_t connection)>;
inline PortOf AllTo(int port) {
  return [port](size_t /*connection*/) { return port; };
}

std::unique_ptr<Driver> MakeGrpcDriver(int port);
// The same, through the gRPC library instead of bare sockets.
std::unique_ptr<Driver> MakeGrpcLibraryDriver(int port);
// Connection `publisher` goes to `port`, and the others take turns at `subscriber_ports`. Each
// publish asks for its acknowledgement, and is unconfirmed until then.
std::unique_ptr<Driver> MakeClusterDriver(int port, size_t publisher,
                                          std::vector<int> subscriber_ports);
// Only echoes, straight to a channel backend.
std::unique_ptr<Driver> MakeBackendDriver(int port);
std::unique_ptr<Driver> MakeNatsDriver(int port);
std::unique_ptr<Driver> MakeRedisDriver(int port);
std::unique_ptr<Driver> MakeCableDriver(int port);

[[noreturn]] void Fail(std::string_view why);

inline void Driver::JoinEcho(size_t /*connection*/) { Fail("this system has no channels"); }
inline void Driver::Echo(size_t /*connection*/, std::string_view /*payload*/) {
  Fail("this system has no channels");
}

}  // namespace hawser::bench

#endif  // HAWSER_TEST_BENCH_DRIVER_H_
