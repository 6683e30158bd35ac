#include "test/client/proxy.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/logging.h"

namespace hawser::client {
namespace {

int NewSocket() {
  const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int on = 1;
  HAWSER_CHECK(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0);
  return fd;
}

sockaddr_in Loopback(int port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

}  // namespace

Proxy::Proxy() : listener_(NewSocket()) {
  sockaddr_in address = Loopback(0);
  socklen_t size = sizeof address;
  HAWSER_CHECK(bind(listener_, reinterpret_cast<sockaddr*>(&address), size) == 0);
  HAWSER_CHECK(listen(listener_, SOMAXCONN) == 0);
  HAWSER_CHECK(getsockname(listener_, reinterpret_cast<sockaddr*>(&address), &size) == 0);
  address_ = fmt::format("127.0.0.1:{}", ntohs(address.sin_port));
  acceptor_ = std::thread([this] { Accept(); });
}

Proxy::~Proxy() {
  shutdown(listener_, SHUT_RDWR);
  acceptor_.join();
  close(listener_);
  Cut();
}

void Proxy::Forward(const std::string& target) {
  MutexLock lock(mu_);
  target_port_ = std::stoi(target.substr(target.rfind(':') + 1));
}

void Proxy::Cut() {
  MutexLock lock(mu_);
  target_port_ = 0;
  for (Link& link : links_) {
    for (const int fd : link.sockets) shutdown(fd, SHUT_RDWR);
    for (std::thread& pump : link.pumps) pump.join();
    for (const int fd : link.sockets) close(fd);
  }
  links_.clear();
}

void Proxy::Swallow(Direction direction) {
  MutexLock lock(mu_);
  for (Link& link : links_) link.swallowing[direction] = true;
}

void Proxy::Accept() {
  for (int client; (client = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    MutexLock lock(mu_);
    const int broker = NewSocket();
    const sockaddr_in target = Loopback(target_port_);
    if (target_port_ == 0 ||
        connect(broker, reinterpret_cast<const sockaddr*>(&target), sizeof target) != 0) {
      close(broker);
      close(client);
      continue;
    }
    Link& link = links_.emplace_back();
    link.sockets[kToBroker] = client;
    link.sockets[kToClient] = broker;
    for (const Direction direction : {kToBroker, kToClient}) {
      link.pumps[direction] = std::thread([this, &link, direction] { Pump(link, direction); });
    }
  }
}

void Proxy::Pump(Link& link, Direction direction) {
  const int from = link.sockets[direction];
  const int to = link.sockets[1 - direction];
  char buffer[1 << 16];
  for (ssize_t size; (size = recv(from, buffer, sizeof buffer, 0)) > 0;) {
    if (link.swallowing[direction]) {
      swallowed_bytes_ += size;
    } else if (send(to, buffer, size, MSG_NOSIGNAL) != size) {
      break;
    }
  }
  shutdown(to, SHUT_WR);
}

}  // namespace hawser::client
