#ifndef HAWSER_TEST_CLIENT_PROXY_H_
#define HAWSER_TEST_CLIENT_PROXY_H_

#include <atomic>
#include <list>
#include <string>
#include <thread>

#include "base/mutex.h"

namespace hawser::client {

// A TCP proxy on loopback that breaks connections on request. Any thread may call it.
class Proxy {
 public:
  enum Direction { kToBroker, kToClient };

  Proxy();
  ~Proxy();

  const std::string& address() const { return address_; }

  // Sends new connections to "127.0.0.1:PORT".
  void Forward(const std::string& target);
  // Closes every connection, and hangs up on new ones until the next Forward.
  void Cut();
  // Discards what the present connections carry in one direction, and leaves them open.
  void Swallow(Direction direction);
  size_t swallowed_bytes() const { return swallowed_bytes_; }

 private:
  struct Link {
    int sockets[2];  // By the Direction of what is read from them.
    std::atomic<bool> swallowing[2] = {false, false};
    std::thread pumps[2];
  };

  void Accept();
  void Pump(Link& link, Direction direction);

  const int listener_;
  std::string address_;
  std::atomic<size_t> swallowed_bytes_ = 0;

  Mutex mu_;
  int target_port_ ABSL_GUARDED_BY(mu_) = 0;
  std::list<Link> links_ ABSL_GUARDED_BY(mu_);

  std::thread acceptor_;
};

}  // namespace hawser::client

#endif  // HAWSER_TEST_CLIENT_PROXY_H_
