#include "server/listeners/web/web_listener.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <future>
#include <thread>
#include <vector>

#include "server/budget/plan.h"
#include "server/listeners/acceptor.h"
#include "server/listeners/web/http_session.h"
#include "server/listeners/web/web_loop.h"

namespace hawser::web {
namespace {

class WebListener final : public Listener {
 public:
  WebListener(const WebParts& parts, Descriptor socket)
      : parts_(parts), most_sockets_(MostSockets(*parts.options)), tls_(parts.tls) {
    const Options& options = *parts.options;
    BoundStalledWrites(socket, options.keepalive);
    // Else the kernel would take megabytes for a reader that has stalled, which no limit counts and
    // no metric shows. What is on its way over a long link is not bounded by this.
    constexpr int kMostUnsent = 256 * kKiB;
    setsockopt(socket.get(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &kMostUnsent, sizeof(kMostUnsent));
    for (int i = 0; i < options.io_threads; ++i) {
      loops_.push_back(std::make_unique<WebLoop>(options, parts.outcomes));
    }
    acceptor_ = std::make_unique<Acceptor>(std::move(socket), Machine::Read().descriptors,
                                           std::bind_front(&WebListener::Take, this));
    acceptor_->Start();
  }

  void StopListening(Time deadline) override {
    acceptor_->StopGently(deadline);
    AwaitNone(&Socket::is_newcomer, deadline);
  }

  void Disconnect() override {
    acceptor_->Stop();
    AwaitNone(&Socket::is_busy, Clock::now() + std::chrono::milliseconds(500));
    for (const auto& loop : loops_) Ask(*loop, [&] { loop->CloseAll(); });
  }

  TransportStats Read() const override {
    TransportStats stats{.sockets_refused = acceptor_->refused()};
    for (const auto& loop : loops_) stats += loop->Read();
    return stats;
  }

 private:
  // Runs that on the loop's thread, and waits for the result.
  template <typename Question>
  static std::invoke_result_t<Question> Ask(WebLoop& loop, Question question) {
    std::packaged_task task(std::move(question));
    auto answer = task.get_future();
    loop.mailbox()->Post(std::move(task));
    return answer.get();
  }

  void AwaitNone(bool (Socket::*test)() const, Time deadline) {
    for (const auto& loop : loops_) {
      while (Clock::now() < deadline && Ask(*loop, [&] { return loop->HasAny(test); })) {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
      }
    }
  }

  // On the acceptor's thread.
  bool Take(Descriptor& socket) {
    if (std::cmp_greater(places_.use_count(), most_sockets_)) return false;
    WebLoop& loop = *loops_[taken_++ % loops_.size()];
    std::unique_ptr<TlsSession> tls = tls_.Open(socket);
    loop.mailbox()->Post(
        [this, &loop, socket = std::move(socket), tls = std::move(tls), place = places_]() mutable {
          Socket& added = loop.Add(std::move(socket), std::move(tls), std::move(place));
          added.Speak(MakeHttpSession(added, parts_));
        });
    return true;
  }

  const WebParts parts_;
  const size_t most_sockets_;
  const Lease places_ = MakeLease([] {});  // Each socket has a copy, which counts them.
  TlsSessions tls_;
  size_t taken_ = 0;
  std::vector<std::unique_ptr<WebLoop>> loops_;
  std::unique_ptr<Acceptor> acceptor_;
};

}  // namespace
}  // namespace hawser::web

namespace hawser {

std::unique_ptr<Listener> MakeWebListener(const WebParts& parts, Descriptor socket) {
  return std::make_unique<web::WebListener>(parts, std::move(socket));
}

}  // namespace hawser
