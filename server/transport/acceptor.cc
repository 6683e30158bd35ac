#include "server/transport/acceptor.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>

#include "base/cpu.h"
#include "base/log.h"

namespace hawser {

Acceptor::Acceptor(Descriptor listener, int max_descriptors, grpc::ServerBuilder& builder,
                   std::shared_ptr<grpc::ServerCredentials> credentials)
    : listener_(std::move(listener)),
      max_descriptors_(max_descriptors),
      server_(builder.experimental().AddExternalConnectionAcceptor(
          grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
          std::move(credentials))) {}

void Acceptor::Start() {
  thread_ = std::thread([this] { Run(); });
}

void Acceptor::Stop() {
  shutdown(listener_.get(), SHUT_RDWR);  // Makes accept fail with EINVAL.
  if (thread_.joinable()) thread_.join();
}

void Acceptor::Run() {
  NameThisThread("hawser-accept");
  Time next_warning;
  for (;;) {
    pollfd readable{.fd = listener_.get(), .events = POLLIN};
    poll(&readable, 1, -1);
    Descriptor socket(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (socket.get() < 0) {
      if (errno == EINVAL) return;
      // Out of descriptors or memory: the socket stays in the backlog until there are some again.
      if (errno != EAGAIN && errno != ECONNABORTED) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
      }
      continue;
    }
    // A new descriptor is the lowest free one, so its number says that all below it are in use.
    // This counts sockets that never open a stream, and needs no word from gRPC when one closes.
    if (socket.get() >= max_descriptors_) {
      refused_.Add();
      if (Clock::now() >= next_warning) {
        Log(LogLevel::kWarning,
            "turning clients away: {} files are open; raise the limit (ulimit -n, LimitNOFILE)",
            socket.get());
        next_warning = Clock::now() + std::chrono::seconds(10);
      }
      continue;
    }
    const int on = 1;
    setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
    connection.listener_fd = listener_.get();
    connection.fd = socket.Release();
    server_->HandleNewConnection(&connection);
  }
}

}  // namespace hawser
