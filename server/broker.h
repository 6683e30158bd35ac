#ifndef HAWSER_SERVER_BROKER_H_
#define HAWSER_SERVER_BROKER_H_

#include <deque>
#include <memory>

#include "absl/status/status.h"
#include "base/socket.h"
#include "metrics/http_server.h"
#include "metrics/monitor.h"
#include "metrics/snapshot.h"
#include "server/admin/admin_server.h"
#include "server/backend/backends.h"
#include "server/dispatcher/dispatcher.h"
#include "server/transport/transport.h"

namespace hawser {

// A running broker: it builds the parts, joins them, and takes them down in order.
class Broker {
 public:
  static absl::StatusOr<std::unique_ptr<Broker>> Start(Options options, ConnectHook hook,
                                                       std::deque<ChannelDefinition> channels);

  ~Broker() { backends_->Stop(); }

  // Finishes accepted work and ends every connection. Returns false if the timeout came first.
  bool Drain();

  Dispatcher& dispatcher() { return dispatcher_; }
  std::string address() const { return endpoint_.ToString(); }
  std::string http_address() const { return http_->endpoint().ToString(); }
  std::string admin_address() const { return admin_endpoint_.ToString(); }

 private:
  Broker(const Options& options, Gatekeeper::Policy policy, std::unique_ptr<Backends> backends)
      : backends_(std::move(backends)), dispatcher_(options, std::move(policy)) {}

  absl::Status Listen(bool has_connect_hook);
  Snapshot Read();
  void Sample();
  absl::Status Readiness();

  // Each depends on those above it.
  const std::unique_ptr<Backends> backends_;
  Dispatcher dispatcher_;
  Endpoint endpoint_;
  std::unique_ptr<Transport> transport_;
  std::unique_ptr<Monitor> monitor_;
  std::unique_ptr<HttpServer> http_;
  Endpoint admin_endpoint_;
  std::unique_ptr<AdminServer> admin_;
  Timers sampler_;  // Its own thread: a log that blocks must not hold up the channels' timers.
};

}  // namespace hawser

#endif  // HAWSER_SERVER_BROKER_H_
