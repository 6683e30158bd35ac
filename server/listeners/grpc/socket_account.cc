#include "server/listeners/grpc/socket_account.h"

#include <fcntl.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

namespace hawser {
namespace {

constexpr double kPingBytesPerSecond = 128;

uint64_t CookieOf(int descriptor) {
  uint64_t cookie = 0;
  socklen_t size = sizeof(cookie);
  getsockopt(descriptor, SOL_SOCKET, SO_COOKIE, &cookie, &size);
  return cookie;
}

}  // namespace

SocketAccount::SocketAccount(const Descriptor& socket)
    : descriptor_(socket.get()), cookie_(CookieOf(descriptor_)) {}

uint64_t SocketAccount::BytesArrived() const {
  tcp_info info{};
  socklen_t size = sizeof(info);
  getsockopt(descriptor_, IPPROTO_TCP, TCP_INFO, &info, &size);
  return info.tcpi_bytes_received;
}

int64_t SocketAccount::Measure(Time now) {
  const auto arrived = static_cast<int64_t>(BytesArrived());
  int unread = 0;
  if (ioctl(descriptor_, FIONREAD, &unread) != 0 || CookieOf(descriptor_) != cookie_) {
    return -1;
  }
  const auto pings = static_cast<int64_t>(ToSeconds(now - accepted_) * kPingBytesPerSecond);
  const int64_t held = arrived - unread - pings - passed_.Get();
  if (held < 0) passed_.Add(held);  // Allowances that were not used cannot be saved up.
  return std::max<int64_t>(held, 0) + writing.Get();
}

void SocketAccount::Sever() const {
  // Through a copy, which cannot become another socket between the check and the deed.
  const Descriptor copy(fcntl(descriptor_, F_DUPFD_CLOEXEC, 0));
  if (CookieOf(copy.get()) == cookie_) shutdown(copy.get(), SHUT_RDWR);
}

}  // namespace hawser
