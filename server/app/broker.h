#ifndef HAWSER_SERVER_APP_BROKER_H_
#define HAWSER_SERVER_APP_BROKER_H_

#include <atomic>
#include <memory>
#include <optional>

#include "absl/status/status.h"
#include "base/cpu.h"
#include "base/socket.h"
#include "metrics/monitor.h"
#include "metrics/snapshot.h"
#include "server/app/admin/admin_server.h"
#include "server/app/admin/ban_desk.h"
#include "server/app/admin/expeller.h"
#include "server/app/admin/pool_resizer.h"
#include "server/app/core.h"
#include "server/app/http/http_server.h"
#include "server/app/listeners.h"
#include "server/app/reloader.h"
#include "server/auth/credentials.h"
#include "server/auth/provider.h"
#include "server/channel/remote/backends.h"

namespace hawser {

// A running broker: the core, with its ports, its credentials and its monitor. It builds them,
// joins them, and takes them down in order.
class Broker {
 public:
  // An error has a line for each mistake in the options.
  static absl::StatusOr<std::unique_ptr<Broker>> Start(const Options& options,
                                                       Application application);

  ~Broker();

  // Reads the credentials' files now, and applies what it can of the options. See Reloader.
  absl::Status Reload(const absl::StatusOr<Options>& options);

  // Finishes accepted work and ends every connection. Returns false if the timeout came first.
  bool Drain();

  // Publishes with no sender, and waits for the outcome.
  absl::Status Broadcast(std::string_view topic, std::string_view data, const Headers& headers);

  std::string address() const { return endpoint_.ToString(); }
  std::string http_address() const { return http_endpoint_.ToString(); }
  std::string admin_address() const { return admin_endpoint_.ToString(); }
  std::string web_address() const { return web_endpoint_ ? web_endpoint_->ToString() : ""; }

 private:
  Broker(const Options& given, Application application, std::unique_ptr<Credentials> credentials);

  absl::Status AddChannels();
  absl::Status Listen();
  Snapshot Read();
  void Sample();
  v1::Stats Stats() const;
  absl::Status Readiness();

  // Each depends on those above it.
  const Application application_;
  LiveOptions options_;
  const std::unique_ptr<Credentials> credentials_;
  const std::unique_ptr<Provider> provider_;  // Null without --jwks-url.
  Backends backends_;
  Core core_;
  admin::Peers peers_{*core_.log};
  admin::Expeller expeller_{core_.registry, peers_};
  admin::BanDesk ban_desk_{core_.bans, core_.registry, *core_.log, peers_};
  Reloader reloader_;
  std::atomic<bool> draining_ = false;
  CoreWaitMeter core_wait_meter_;  // The sampler's own.
  Cell<Duration> core_wait_;
  Endpoint endpoint_;
  std::optional<Endpoint> web_endpoint_;
  std::string name_;  // As other brokers list it.
  std::optional<admin::PoolResizer> resizer_;
  Listeners listeners_{core_.registry, core_.executor};
  std::unique_ptr<Monitor> monitor_;
  Endpoint http_endpoint_;
  std::unique_ptr<HttpServer> http_;
  Endpoint admin_endpoint_;
  std::unique_ptr<AdminServer> admin_;
  Timers sampler_;  // A thread of its own, so that a snapshot never delays the channels' timers.
  Timers watcher_;  // Likewise, for files on a disk that hangs.
};

}  // namespace hawser

#endif  // HAWSER_SERVER_APP_BROKER_H_
