#ifndef HAWSER_TEST_BENCH_HTTP2_DRIVER_H_
#define HAWSER_TEST_BENCH_HTTP2_DRIVER_H_

#include <nghttp2/nghttp2.h>

#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "test/bench/frames.h"
#include "test/bench/socket_driver.h"

namespace hawser::bench {

// Carries the frames of Broker.Open over the same bare sockets that drive the peers. nghttp2 does
// HTTP/2, to which gRPC adds five bytes before each message.
class Http2Driver : public SocketDriver {
 public:
  using SocketDriver::SocketDriver;

  void Poll(Time deadline) final;

 protected:
  virtual void OnFrame(size_t connection, std::string_view frame) = 0;
  Frames& Outgoing(size_t connection);

 private:
  struct Call {
    Http2Driver& driver;
    size_t connection;
    std::unique_ptr<nghttp2_session, decltype(&nghttp2_session_del)> session{nullptr,
                                                                             nghttp2_session_del};
    Frames outgoing{};
    std::string sending{};  // One message, of which nghttp2 has taken `sent` bytes.
    size_t sent = 0;
    std::string partial{};  // The start of an incoming message.

    ssize_t Supply(uint8_t* buffer, size_t room);
    void Receive(std::string_view data);
  };

  std::string_view alpn() const final { return "\2h2"; }
  void Greet(size_t connection) final;
  size_t Parse(size_t connection, std::string_view input) final;

  std::deque<Call> calls_;
  std::vector<size_t> dirty_;
};

}  // namespace hawser::bench

#endif  // HAWSER_TEST_BENCH_HTTP2_DRIVER_H_
