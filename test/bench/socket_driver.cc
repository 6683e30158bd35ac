#include "test/bench/socket_driver.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>

#include "base/units.h"

namespace hawser::bench {

SocketDriver::SocketDriver(PortOf port_of)
    : port_of_(std::move(port_of)), epoll_(epoll_create1(0)), input_(4 * kMiB) {}

void SocketDriver::Connect(size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const auto port = static_cast<uint16_t>(port_of_(sockets_.size()));
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    sockets_.push_back({Descriptor(socket(AF_INET, SOCK_STREAM, 0))});
    const int descriptor = sockets_.back().descriptor.get();
    const int on = 1;
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    if (connect(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0) {
      Fail("cannot connect");
    }
    if (tls) StartTls(sockets_.back());
    Watch(sockets_.size() - 1, EPOLL_CTL_ADD);
    ++unconfirmed;
    Greet(sockets_.size() - 1);
  }
}

void SocketDriver::StartTls(Socket& socket) {
  static SSL_CTX* const kContext = SSL_CTX_new(TLS_client_method());
  socket.tls = {SSL_new(kContext), SSL_free};
  SSL* ssl = socket.tls.get();
  SSL_set_mode(ssl, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  SSL_set_alpn_protos(ssl, reinterpret_cast<const uint8_t*>(alpn().data()), alpn().size());
  SSL_set_read_ahead(ssl, 1);
  SSL_set_fd(ssl, socket.descriptor.get());
  if (SSL_connect(ssl) != 1) Fail("a TLS handshake failed");
  fcntl(socket.descriptor.get(), F_SETFL, O_NONBLOCK);
}

void SocketDriver::Poll(Time deadline) {
  for (const size_t connection : std::exchange(dirty_, {})) Write(connection);
  std::array<epoll_event, 256> events;
  // Rounded up to milliseconds, as gRPC's poller does.
  const auto wait = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(),
                               std::max(static_cast<int>(wait.count()), 0));
  for (int i = 0; i < count; ++i) {
    if ((events[i].events & EPOLLOUT) != 0) Write(events[i].data.u64);
    if ((events[i].events & ~EPOLLOUT) != 0) Read(events[i].data.u64);
  }
}

std::string& SocketDriver::Output(size_t connection) {
  if (sockets_[connection].output.empty()) dirty_.push_back(connection);
  return sockets_[connection].output;
}

void SocketDriver::Write(size_t connection) {
  Socket& socket = sockets_[connection];
  std::string_view left = socket.output;
  ssize_t sent = 0;
  do {
    sent =
        tls ? SSL_write(socket.tls.get(), left.data(), static_cast<int>(left.size()))
            : send(socket.descriptor.get(), left.data(), left.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN) Fail("the server closed a connection");
    left.remove_prefix(std::max<ssize_t>(sent, 0));
  } while (tls && sent > 0 && !left.empty());
  socket.output.erase(0, socket.output.size() - left.size());
  if (std::exchange(socket.blocked, !socket.output.empty()) != socket.blocked) {
    Watch(connection, EPOLL_CTL_MOD);
  }
}

void SocketDriver::Read(size_t connection) {
  Socket& socket = sockets_[connection];
  const size_t kept = socket.partial_input.copy(input_.data(), input_.size());
  size_t size = kept;
  ssize_t got = 0;
  do {
    const auto room = static_cast<int>(input_.size() - size);
    got = tls ? SSL_read(socket.tls.get(), &input_[size], room)
              : recv(socket.descriptor.get(), &input_[size], room, MSG_DONTWAIT);
    if (got == 0 || (got < 0 && errno != EAGAIN)) Fail("the server closed a connection");
    size += std::max<ssize_t>(got, 0);
  } while (tls && got > 0 && SSL_has_pending(socket.tls.get()) == 1);
  read_time = Clock::now();
  std::string_view input(input_.data(), size);
  for (size_t used = 0; !input.empty() && (used = Parse(connection, input)) > 0;) {
    input.remove_prefix(used);
  }
  socket.partial_input = input;
}

void SocketDriver::Watch(size_t connection, int operation) {
  epoll_event event{.events = sockets_[connection].blocked ? EPOLLIN | EPOLLOUT : EPOLLIN,
                    .data = {.u64 = connection}};
  epoll_ctl(epoll_.get(), operation, sockets_[connection].descriptor.get(), &event);
}

}  // namespace hawser::bench
