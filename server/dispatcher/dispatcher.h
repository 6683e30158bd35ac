#ifndef HAWSER_SERVER_DISPATCHER_DISPATCHER_H_
#define HAWSER_SERVER_DISPATCHER_DISPATCHER_H_

#include <array>
#include <atomic>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "metrics/snapshot.h"
#include "proto/connection_id.h"
#include "server/backplane/backplane.h"
#include "server/budget/budget.h"
#include "server/channel/handshake.h"
#include "server/dispatcher/catalog.h"
#include "server/dispatcher/gatekeeper.h"
#include "server/executor/executor.h"
#include "server/executor/timers.h"
#include "server/hub/hub.h"
#include "server/limits.h"
#include "server/live_options.h"
#include "server/outbox/outbox.h"
#include "server/outcomes/outcomes.h"
#include "server/presence/presence.h"

namespace hawser {

class Connection;

// The broker without its sockets: it admits connections, whose commands it submits to the executor,
// and holds what they share. Any thread may call it. Every connection must be gone before it is.
class Dispatcher {
 public:
  // `options` must outlive it.
  Dispatcher(const LiveOptions& options, Gatekeeper::Policy policy);

  // Replaces the in-process backplane, before the first connection.
  void UseBackplane(std::unique_ptr<Backplane> backplane) { backplane_ = std::move(backplane); }

  // For the transport.

  std::shared_ptr<Connection> Connect(Handshake handshake, std::shared_ptr<ReadyList> ready_list)
      ABSL_LOCKS_EXCLUDED(mu_);
  // Runs a PublishRequest, and calls `respond` once, from any thread, with a PublishResponse.
  void PublishOnce(Handshake handshake, Bytes request,
                   absl::AnyInvocable<void(absl::StatusOr<Bytes>)> respond);

  // For the broker.

  // From now on no command is accepted, and no connection.
  void StopAccepting() { accepting_ = false; }
  bool accepting() const { return accepting_; }
  // Ordered by id, which is by age.
  std::vector<std::shared_ptr<Connection>> Connections() const ABSL_LOCKS_EXCLUDED(mu_);
  bool AwaitNoConnections(Time deadline) ABSL_LOCKS_EXCLUDED(mu_);
  // Returns how many connections of this broker had that identity.
  int Expel(std::string_view identity, const Ending& ending);
  ConnectionStats Read() const;
  CommandStats ReadCommands() const;

  // For connections and channels.

  // Unless it returns an error, `done` gets the outcome, at once or later.
  absl::Status Broadcast(std::string_view topic, std::string_view data, const Headers& headers,
                         std::string_view sender,
                         absl::AnyInvocable<void(const absl::Status&)> done);
  // If unsent messages take too much memory, cuts the connections that are furthest behind. To be
  // called after adding to outboxes, with no lock held.
  void ShedBacklog() ABSL_LOCKS_EXCLUDED(shed_mu_);

  const Options& options() const { return *options_; }
  Executor& executor() { return executor_; }
  Catalog& catalog() { return catalog_; }
  const Gatekeeper& gatekeeper() const { return gatekeeper_; }
  Outcomes& outcomes() { return outcomes_; }
  Hub& hub() { return hub_; }
  PresenceBoard& presence() { return presence_; }
  Backplane& backplane() { return *backplane_; }
  Timers& timers() { return timers_; }

 private:
  friend class Connection;

  // The lease is the connection's place among those that the limits allow.
  absl::StatusOr<Lease> TakeSlot(const std::string& peer) ABSL_LOCKS_EXCLUDED(mu_);
  void Forget(const Connection& connection) ABSL_LOCKS_EXCLUDED(mu_);
  // Whether a frame that has been read may join the queue. It is `prompt` if it waits for no
  // handler.
  absl::Status CheckRoomInQueue(size_t bytes, bool prompt) const;
  // The same for unary calls, which cannot be paused. They have one share between them.
  absl::Status CheckRoomForCall() const;
  // For publishers that cannot be made to wait.
  absl::Status CheckRoomInBackplane() const;

  const LiveOptions& options_;
  std::atomic<bool> accepting_ = true;
  std::atomic<uint64_t> next_id_ = FirstConnectionId();

  mutable Mutex mu_;
  absl::btree_map<uint64_t, std::weak_ptr<Connection>> connections_ ABSL_GUARDED_BY(mu_);
  int streams_ ABSL_GUARDED_BY(mu_) = 0;
  StringMap<int> streams_by_socket_ ABSL_GUARDED_BY(mu_);
  CondVar no_connections_;
  Mutex shed_mu_;

  Counter opened_;
  std::array<Counter, kCloseReasonNames.size()> disconnects_;
  Counter broken_;
  Outcomes outcomes_{options_};
  Cell<size_t> commands_of_calls_;
  Cell<size_t> bytes_of_calls_;
  Budget state_;
  alignas(64) Gauge backlog_;

  // In the order of their dependence.
  Hub hub_;
  PresenceBoard presence_{timers_, backlog_};
  Executor executor_;
  Catalog catalog_;
  const Gatekeeper gatekeeper_;
  Timers timers_;
  std::unique_ptr<Backplane> backplane_;
};

// What a client is told when it arrives, or is still here, during a shutdown.
Ending ShutdownEnding();

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_DISPATCHER_H_
