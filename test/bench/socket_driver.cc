#include "test/bench/socket_driver.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>

#include "base/units.h"

namespace hawser::bench {

SocketDriver::SocketDriver(PortOf port_of)
    : port_of_(std::move(port_of)), epoll_(epoll_create1(0)), input_(kMiB) {}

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
    Watch(sockets_.size() - 1, EPOLL_CTL_ADD);
    Greet(sockets_.size() - 1);
    ++unconfirmed;
  }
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
  const ssize_t sent = send(socket.descriptor.get(), socket.output.data(), socket.output.size(),
                            MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent < 0 && errno != EAGAIN) Fail("the server closed a connection");
  socket.output.erase(0, std::max<ssize_t>(sent, 0));
  if (std::exchange(socket.blocked, !socket.output.empty()) != socket.blocked) {
    Watch(connection, EPOLL_CTL_MOD);
  }
}

void SocketDriver::Read(size_t connection) {
  Socket& socket = sockets_[connection];
  const size_t kept = socket.partial_input.copy(input_.data(), input_.size());
  const ssize_t got =
      recv(socket.descriptor.get(), &input_[kept], input_.size() - kept, MSG_DONTWAIT);
  if (got <= 0) Fail("the server closed a connection");
  read_time = Clock::now();
  std::string_view input(input_.data(), kept + got);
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
