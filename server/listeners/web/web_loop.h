#ifndef HAWSER_SERVER_LISTENERS_WEB_WEB_LOOP_H_
#define HAWSER_SERVER_LISTENERS_WEB_WEB_LOOP_H_

#include <functional>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/lease.h"
#include "base/logging.h"
#include "server/listeners/io_thread.h"
#include "server/listeners/web/mailbox.h"
#include "server/listeners/web/socket.h"
#include "server/outcomes/outcomes.h"

namespace hawser::web {

// The event loop of one I/O thread, on epoll. Asio's would cost each message a second read, which
// finds nothing. The listener owns it. Only its own thread may call it, except where it says
// otherwise.
class WebLoop {
 public:
  // Starts the thread. REQUIRES: the options are fitted.
  WebLoop(const Options& options, Outcomes& outcomes);
  // Another thread destroys it. REQUIRES: CloseAll has been called.
  ~WebLoop();

  // Any thread may call these two.
  const std::shared_ptr<Mailbox>& mailbox() const { return mailbox_; }
  TransportStats Read() const { return thread_.Read(); }

  // The lease lasts as long as the socket.
  Socket& Add(Descriptor descriptor, std::unique_ptr<TlsSession> tls, Lease place);
  bool HasAny(bool (Socket::*test)() const) const;
  void CloseAll();

  // For its sockets and their protocols.

  IoThread& thread() { return thread_; }
  Time now() const { return thread_.now(); }
  // As epoll_ctl. Returns false if that fails.
  bool Watch(const Descriptor& descriptor, int operation, uint32_t events, void* tag) const;
  // Has Serve called.
  void Schedule(Socket& socket) { woken_.push_back(&socket); }
  void Hold(int64_t bytes) { held_ += bytes; }

 private:
  struct Entry {
    Lease place;
    std::unique_ptr<Socket> socket;
  };

  void Run();
  void Handle(void* tag, uint32_t events);
  // Those from that place in the list on. Any that are woken meanwhile wait for the next call.
  void ServeWoken(size_t first);
  // Closes the sockets that hold the most.
  void Shed();

  Outcomes& outcomes_;
  const size_t allowance_;
  const Descriptor epoll_;
  Descriptor ticker_;
  const std::shared_ptr<Mailbox> mailbox_ = std::make_shared<Mailbox>();
  absl::flat_hash_map<Socket*, Entry> sockets_;
  std::vector<Socket*> woken_;
  size_t held_ = 0;
  Throttle warnings_;
  bool stopping_ = false;
  IoThread thread_;
};

}  // namespace hawser::web

#endif  // HAWSER_SERVER_LISTENERS_WEB_WEB_LOOP_H_
