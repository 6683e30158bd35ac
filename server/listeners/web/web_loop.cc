#include "server/listeners/web/web_loop.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <ranges>

#include "absl/time/time.h"
#include "base/logging.h"

namespace hawser::web {

WebLoop::WebLoop(const Options& options, Outcomes& outcomes)
    : outcomes_(outcomes),
      // A buffer that grows may be twice the size of what it holds.
      allowance_(std::max(options.max_transport_memory / 3 * 2 / options.io_threads,
                          5 * options.frame_limit() / 2)),
      epoll_(epoll_create1(EPOLL_CLOEXEC)),
      ticker_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)),
      thread_(IoThread::Options::Of("web", options), [this] { mailbox_->Ring(); }) {
  const timespec tick = absl::ToTimespec(absl::FromChrono(thread_.tick()));
  const itimerspec ticks{tick, tick};
  HAWSER_CHECK(timerfd_settime(ticker_.get(), 0, &ticks, nullptr) == 0);
  HAWSER_CHECK(Watch(ticker_, EPOLL_CTL_ADD, EPOLLIN, &ticker_));
  HAWSER_CHECK(Watch(mailbox_->bell(), EPOLL_CTL_ADD, EPOLLIN | EPOLLET, mailbox_.get()));
  thread_.Start([this] { Run(); });
}

WebLoop::~WebLoop() {
  mailbox_->Post([this] { stopping_ = true; });
  thread_.Join();
}

Socket& WebLoop::Add(Descriptor descriptor, std::unique_ptr<TlsSession> tls, Lease place) {
  auto socket = std::make_unique<Socket>(*this, std::move(descriptor), std::move(tls));
  Socket& added = *socket;
  sockets_.emplace(&added, Entry{std::move(place), std::move(socket)});
  return added;
}

bool WebLoop::HasAny(bool (Socket::*test)() const) const {
  return std::ranges::any_of(sockets_ | std::views::keys, test);
}

void WebLoop::CloseAll() {
  for (Socket* socket : sockets_ | std::views::keys) socket->Close();
}

bool WebLoop::Watch(const Descriptor& descriptor, int operation, uint32_t events, void* tag) const {
  epoll_event event{.events = events, .data = {.ptr = tag}};
  return epoll_ctl(epoll_.get(), operation, descriptor.get(), &event) == 0;
}

void WebLoop::Run() {
  // OpenSSL writes without MSG_NOSIGNAL.
  sigset_t pipe;
  sigemptyset(&pipe);
  sigaddset(&pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &pipe, nullptr);

  std::array<epoll_event, 256> events;
  while (!stopping_ || !sockets_.empty()) {
    const bool may_sleep = woken_.empty() && !thread_.has_round();
    const int count = epoll_wait(epoll_.get(), events.data(), events.size(), may_sleep ? -1 : 0);
    thread_.SetNow(Clock::now());
    for (int i = 0; i < count; ++i) Handle(events[i].data.ptr, events[i].events);
    const bool idle = woken_.empty();
    ServeWoken(0);
    size_t others = woken_.size();
    thread_.RunRoundIfDue(idle, [&] {
      ServeWoken(others);
      others = woken_.size();
    });
  }
  thread_.StopRinging();
}

void WebLoop::Handle(void* tag, uint32_t events) {
  if (tag == mailbox_.get()) {
    thread_.OnRing();
    for (Mailbox::Task& task : mailbox_->Take()) task();
  } else if (tag == &ticker_) {
    uint64_t ticks = 0;
    if (read(ticker_.get(), &ticks, sizeof(ticks)) < 0) return;
    for (Socket* socket : sockets_ | std::views::keys) socket->Tick();
  } else {
    static_cast<Socket*>(tag)->OnEvents(events);
  }
}

// Only this destroys sockets, and a socket that is in the list is there once.
void WebLoop::ServeWoken(size_t first) {
  const size_t end = woken_.size();
  if (first == end) return;
  thread_.SetNow(Clock::now());
  for (size_t i = first; i < end; ++i) {
    if (Socket* socket = woken_[i]; !socket->Serve()) sockets_.erase(socket);
    if (held_ > allowance_) Shed();
  }
  woken_.erase(woken_.begin() + first, woken_.begin() + end);
}

void WebLoop::Shed() {
  auto holders = sockets_ | std::views::keys | std::ranges::to<std::vector<Socket*>>();
  std::ranges::sort(holders, std::greater(), &Socket::held);
  // Well under the allowance, so that a flood does not have them sorted again at each read.
  for (auto next = holders.begin(); held_ > allowance_ / 8 * 7; ++next) {
    if (warnings_.Allows()) {
      Log(LogLevel::kWarning,
          "closed the socket of {}, which held the most: {} of unfinished or unread frames "
          "(--max-transport-memory)",
          (*next)->peer(), FormatSize(static_cast<double>((*next)->held())));
    }
    outcomes_.Count("max-transport-memory");
    (*next)->Close();
  }
}

}  // namespace hawser::web
