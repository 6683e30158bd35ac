#ifndef HAWSER_SERVER_DISPATCHER_REGISTRY_H_
#define HAWSER_SERVER_DISPATCHER_REGISTRY_H_

#include <array>
#include <atomic>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/status/statusor.h"
#include "base/lease.h"
#include "base/mutex.h"
#include "base/string_map.h"
#include "metrics/snapshot.h"
#include "proto/connection_id.h"
#include "server/codec/ending.h"
#include "server/live_options.h"

namespace hawser {

class Connection;

// A broker's connections, from whichever listener: which there are, whether more may come, and how
// they ended. A connection is listed until its stream and its last job are both gone. Any thread
// may call it.
class Registry {
 public:
  explicit Registry(const LiveOptions& options) : options_(options) {}

  // From now on no connection is accepted, and no command.
  void StopAccepting() { accepting_ = false; }
  bool accepting() const { return accepting_; }

  // Ordered by id, which is by age.
  std::vector<std::shared_ptr<Connection>> List() const ABSL_LOCKS_EXCLUDED(mu_);
  // Returns false if the deadline came first.
  bool AwaitEmpty(Time deadline) ABSL_LOCKS_EXCLUDED(mu_);
  // Only the totals so far. What the connections are doing now has to be asked of each.
  ConnectionStats ReadTotals() const;

  // The rest is for the connections themselves.

  uint64_t NewId() { return next_id_++; }
  void Add(uint64_t id, std::weak_ptr<Connection> connection) ABSL_LOCKS_EXCLUDED(mu_);
  void Remove(uint64_t id) ABSL_LOCKS_EXCLUDED(mu_);
  // A place among the streams that the limits allow, for as long as the lease lives. Streams with
  // the same `peer` share a socket.
  absl::StatusOr<Lease> TakeSlot(const std::string& peer) ABSL_LOCKS_EXCLUDED(mu_);
  void CountEnding(CloseReason reason) { endings_[std::to_underlying(reason)].Add(); }
  // For an admitted client whose stream did not end in good order.
  void CountBroken() { broken_.Add(); }

 private:
  const LiveOptions& options_;
  std::atomic<bool> accepting_ = true;
  std::atomic<uint64_t> next_id_ = FirstConnectionId();
  Counter opened_;
  std::array<Counter, kCloseReasonNames.size()> endings_;
  Counter broken_;

  mutable Mutex mu_;
  absl::btree_map<uint64_t, std::weak_ptr<Connection>> connections_ ABSL_GUARDED_BY(mu_);
  int streams_ ABSL_GUARDED_BY(mu_) = 0;
  StringMap<int> streams_by_socket_ ABSL_GUARDED_BY(mu_);
  CondVar empty_;
};

// What a client is told when it arrives, or is still here, during a shutdown.
Ending ShutdownEnding();

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_REGISTRY_H_
