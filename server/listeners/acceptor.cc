#include "server/listeners/acceptor.h"

#include <linux/filter.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <utility>

#include "base/cpu.h"
#include "base/logging.h"

namespace hawser {
namespace {

// An I/O thread serves ready sockets in order of arrival, and a new one costs it as much as dozens
// of messages. Handed thousands at once, it would keep connected clients waiting for seconds. So
// this leaves newcomers in the kernel's backlog until the I/O threads have got to the earlier ones.
class Pace {
 public:
  void AwaitTurn() const {
    // The descriptor may be another's by now, which can only make this wait its full time.
    const auto [fd, accepted] = recent_[next_];
    for (int unread = 0;
         Clock::now() < accepted + kPatience && ioctl(fd, FIONREAD, &unread) == 0 && unread > 0;) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

  void Accepted(int fd) {
    recent_[next_] = {fd, Clock::now()};
    next_ = (next_ + 1) % recent_.size();
  }

 private:
  // So neither busy threads nor clients that never stop sending hold the rate under 320 a second.
  static constexpr Duration kPatience = std::chrono::milliseconds(100);

  std::array<std::pair<int, Time>, 32> recent_{};
  size_t next_ = 0;
};

}  // namespace

void BoundStalledWrites(const Descriptor& listener, Duration patience) {
  const auto milliseconds = static_cast<int>(ToMilliseconds(patience));
  setsockopt(listener.get(), IPPROTO_TCP, TCP_USER_TIMEOUT, &milliseconds, sizeof(milliseconds));
}

void Acceptor::Start() {
  thread_ = std::thread([this] { Run(); });
}

void Acceptor::Stop() {
  shutdown(listener_.get(), SHUT_RDWR);  // Makes accept fail with EINVAL.
  if (thread_.joinable()) thread_.join();
}

void Acceptor::StopGently(Time deadline) {
  if (!thread_.joinable()) return;
  // Closing a listener resets the sockets in its backlog, and a proxy that has already sent a
  // request on one will not try another broker. So first drop each new SYN, which its sender will
  // repeat and then have refused, and let the backlog empty.
  constexpr uint32_t kFlagsOffset = 13;
  std::array<sock_filter, 4> drop_syn = {{BPF_STMT(BPF_LD | BPF_B | BPF_ABS, kFlagsOffset),
                                          BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, TH_SYN, 0, 1),
                                          BPF_STMT(BPF_RET | BPF_K, 0),
                                          BPF_STMT(BPF_RET | BPF_K, UINT32_MAX)}};
  const sock_fprog filter{drop_syn.size(), drop_syn.data()};
  setsockopt(listener_.get(), SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter));
  pollfd backlog{.fd = listener_.get(), .events = POLLIN};
  do {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));  // For handshakes under way.
  } while (poll(&backlog, 1, 0) > 0 && Clock::now() < deadline);
  Stop();
}

void Acceptor::Run() {
  NameThisThread("hawser-accept");
  Throttle warnings;
  for (Pace pace;;) {
    pollfd readable{.fd = listener_.get(), .events = POLLIN};
    poll(&readable, 1, -1);
    pace.AwaitTurn();
    Descriptor socket(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (socket.get() < 0) {
      if (errno == EINVAL) return;
      // Out of descriptors or memory: the socket stays in the backlog until there are some again.
      if (errno != EAGAIN && errno != ECONNABORTED) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
      }
      continue;
    }
    const int fd = socket.get();
    const int on = 1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    // A new descriptor is the lowest free one, so its number says that all below it are in use.
    // This counts sockets that never open a stream, and needs no word from gRPC when one closes.
    if (fd < max_descriptors_ && take_(socket)) {
      pace.Accepted(fd);
      continue;
    }
    refused_.Add();
    if (!warnings.Allows()) continue;
    Log(LogLevel::kWarning,
        "turning clients away: {} files are open; raise the limit (ulimit -n, LimitNOFILE), or "
        "--max-connections",
        fd);
  }
}

}  // namespace hawser
