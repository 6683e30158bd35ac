#include "server/listeners/web/socket.h"

#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <array>
#include <cerrno>
#include <utility>

#include "server/listeners/web/web_loop.h"

namespace hawser::web {
namespace {

// Before the other sockets get their turn.
constexpr uint8_t kReadsInATurn = 16;
// How long a client has to close its side, once it has been sent everything.
constexpr Duration kLinger = std::chrono::seconds(2);

}  // namespace

Socket::Socket(WebLoop& loop, Descriptor descriptor, std::unique_ptr<TlsSession> tls)
    : loop_(loop),
      descriptor_(std::move(descriptor)),
      tls_(std::move(tls)),
      last_heard_(loop.now()) {
  if (!loop_.Watch(descriptor_, EPOLL_CTL_ADD, watched_ = EPOLLIN, this)) Close();
}

Socket::~Socket() {
  woken_ = true;  // So that nothing schedules it again.
  Close();
  protocol_.reset();
  successor_.reset();
  // Closing alone would leave it in the set, if a handler has forked since it was opened.
  loop_.Watch(descriptor_, EPOLL_CTL_DEL, 0, this);
}

void Socket::Speak(std::unique_ptr<Protocol> protocol) {
  successor_ = std::move(protocol);
  Wake();
}

void Socket::Wake() {
  if (!std::exchange(woken_, true)) loop_.Schedule(*this);
}

size_t Socket::Receive(std::span<char> buffer) {
  if (!readable_ || ended_ || state_ == State::kClosed) return 0;
  if (reads_left_ == 0) {
    Wake();
    return 0;
  }
  --reads_left_;
  const bool encrypted = tls_ != nullptr && state_ != State::kLingering;
  const ssize_t got =
      encrypted ? tls_->Read(buffer) : recv(descriptor_.get(), buffer.data(), buffer.size(), 0);
  if (got <= 0) {
    readable_ = false;
    if (got == 0) ended_ = true;
    if (got < 0 && errno != EAGAIN) Close();
    return 0;
  }
  // The loop says so if there is more in the kernel, which spares a read that finds nothing.
  readable_ = encrypted ? tls_->has_input() : std::cmp_equal(got, buffer.size());
  has_spoken_ = true;
  if (state_ == State::kOpen) last_heard_ = loop_.now();
  return got;
}

void Socket::Flush() {
  std::span<Bytes> left(unsent_);
  while (!left.empty() && !blocked_ && state_ < State::kLingering) {
    ssize_t sent = SendSome(left);
    if (sent <= 0) {
      blocked_ = true;
      sent < 0 && errno == EAGAIN ? Wake() : Close();
      break;
    }
    for (; !left.empty() && std::cmp_less_equal(left.front().size(), sent);
         left = left.subspan(1)) {
      sent -= static_cast<ssize_t>(left.front().size());
    }
    if (sent > 0) left.front() = left.front().Last(left.front().size() - sent);
  }
  if (left.empty()) return unsent_.clear();
  unsent_.erase(unsent_.begin(), left.data());
}

ssize_t Socket::SendSome(std::span<const Bytes> pieces) {
  const Bytes& first = pieces.front();
  if (tls_ != nullptr) {
    if (pieces.size() == 1 || first.size() >= TlsSession::kRecordSize) {
      return tls_->Write(first.view().substr(0, TlsSession::kRecordSize));
    }
    // Each record is a system call, so they are filled.
    std::array<char, TlsSession::kRecordSize> record;
    size_t size = 0;
    for (auto next = pieces.begin(); next != pieces.end() && size < record.size(); ++next) {
      size += next->view().copy(&record[size], record.size() - size);
    }
    return tls_->Write({record.data(), size});
  }
  if (pieces.size() == 1) return send(descriptor_.get(), first.data(), first.size(), MSG_NOSIGNAL);
  std::array<iovec, 256> parts;
  msghdr message{.msg_iov = parts.data(), .msg_iovlen = std::min(pieces.size(), parts.size())};
  for (size_t i = 0; i < message.msg_iovlen; ++i) {
    parts[i] = {const_cast<char*>(pieces[i].data()), pieces[i].size()};
  }
  return sendmsg(descriptor_.get(), &message, MSG_NOSIGNAL);
}

void Socket::SetHeldForInput(size_t bytes) {
  if (state_ == State::kClosed) return;
  loop_.Hold(static_cast<int64_t>(bytes - std::exchange(held_for_input_, bytes)));
}

void Socket::HoldForOutput(int64_t bytes) {
  if (state_ == State::kClosed) return;
  held_for_output_ += bytes;
  loop_.Hold(bytes);
}

void Socket::CloseGently() {
  state_ = std::max(state_, State::kFlushing);
  Wake();
}

void Socket::Close() {
  loop_.Hold(-static_cast<int64_t>(held()));
  if (std::exchange(state_, State::kClosed) != State::kClosed) Wake();
}

std::string Socket::peer() const {
  const Endpoint peer = Endpoint::PeerOf(descriptor_);
  return (peer.is_ipv6() ? "ipv6:" : "ipv4:") + peer.ToString();
}

void Socket::OnEvents(uint32_t events) {
  if ((events & EPOLLIN) != 0) readable_ = true;
  if ((events & EPOLLOUT) != 0) {
    blocked_ = false;
    last_heard_ = loop_.now();
    if (tls_ != nullptr) readable_ = true;  // The handshake may be what was waiting.
  }
  if ((events & (EPOLLERR | EPOLLHUP)) != 0) broken_ = true;
  Wake();
}

bool Socket::Serve() {
  woken_ = false;
  reads_left_ = kReadsInATurn;
  if (successor_ != nullptr) protocol_ = std::move(successor_);
  if (!flushed()) Flush();
  if (state_ == State::kOpen) protocol_->Advance();
  if (state_ == State::kFlushing && flushed()) Linger();
  if (state_ == State::kLingering) {
    for (std::array<char, 16 * kKiB> discarded; Receive(discarded) > 0;) {
    }
    if (ended_) Close();
  }
  if (woken_) return true;
  // What came before a reset has now had its chance to be read.
  if (broken_) Close();
  if (state_ != State::kClosed) UpdateWatch();
  return woken_ || state_ != State::kClosed;
}

void Socket::Linger() {
  protocol_.reset();
  SetHeldForInput(0);
  if (tls_ != nullptr) tls_->SayGoodbye();
  shutdown(descriptor_.get(), SHUT_WR);
  state_ = State::kLingering;
  last_heard_ = loop_.now();
}

// Input that is still unread now is not wanted yet, and the kernel would go on reporting it.
void Socket::UpdateWatch() {
  uint32_t wanted = 0;
  if (!readable_ && !ended_) wanted |= EPOLLIN;
  if (blocked_ || (tls_ != nullptr && state_ == State::kOpen && tls_->awaits_room())) {
    wanted |= EPOLLOUT;
  }
  if (std::exchange(watched_, wanted) == wanted) return;
  if (!loop_.Watch(descriptor_, EPOLL_CTL_MOD, wanted, this)) Close();
}

void Socket::Tick() {
  if (state_ == State::kLingering && loop_.now() - last_heard_ >= kLinger) Close();
  if (state_ < State::kLingering && successor_ == nullptr) protocol_->Tick();
}

bool Socket::is_newcomer() const {
  return !has_spoken_ && loop_.now() - last_heard_ < std::chrono::seconds(1);
}

bool Socket::is_busy() const {
  return state_ != State::kOpen || woken_ || !flushed() || protocol_->owes_answer();
}

}  // namespace hawser::web
