#ifndef HAWSER_TEST_BENCH_SOCKET_DRIVER_H_
#define HAWSER_TEST_BENCH_SOCKET_DRIVER_H_

#include <openssl/ssl.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/socket.h"
#include "test/bench/driver.h"

namespace hawser::bench {

// The part of a driver that is the same for every protocol over TCP or TLS.
class SocketDriver : public Driver {
 public:
  explicit SocketDriver(PortOf port_of);

  void Connect(size_t count) final;
  void Poll(Time deadline) override;

 protected:
  // Buffers whatever opens a connection. The answer to it must lower `unconfirmed`.
  virtual void Greet(size_t connection) = 0;
  // Handles the first item of `input`, and returns its size, or 0 if it is not whole yet.
  virtual size_t Parse(size_t connection, std::string_view input) = 0;

  // What to ask for by ALPN, if anything.
  virtual std::string_view alpn() const { return ""; }

  // The buffer to append to.
  std::string& Output(size_t connection);

 private:
  struct Socket {
    Descriptor descriptor;
    std::string output;
    std::string partial_input;
    bool blocked = false;
    std::shared_ptr<SSL> tls;
  };

  void StartTls(Socket& socket);
  void Write(size_t connection);
  void Read(size_t connection);
  void Watch(size_t connection, int operation);

  const PortOf port_of_;
  const Descriptor epoll_;
  std::vector<Socket> sockets_;
  std::vector<size_t> dirty_;
  std::vector<char> input_;
};

}  // namespace hawser::bench

#endif  // HAWSER_TEST_BENCH_SOCKET_DRIVER_H_
