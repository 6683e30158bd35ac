#ifndef HAWSER_SERVER_LISTENERS_GRPC_SOCKET_GUARD_H_
#define HAWSER_SERVER_LISTENERS_GRPC_SOCKET_GUARD_H_

#include <functional>
#include <memory>
#include <string>

#include "base/logging.h"
#include "base/mutex.h"
#include "base/string_map.h"
#include "server/executor/timers.h"
#include "server/listeners/grpc/socket_account.h"
#include "server/options.h"

namespace hawser {

// Bounds the number of clients' sockets, and closes those for which gRPC holds the most, before its
// memory runs out. gRPC buffers a whole message before it looks at the size, and when its quota is
// gone it cancels the calls of its oldest sockets first, so one client could have all the others
// cut. The listener owns it. Any thread may call it.
class SocketGuard {
 public:
  // `on_severed` is called for each socket that it closes.
  SocketGuard(const Options& options, std::function<void()> on_severed);

  // For a socket that is about to be handed to gRPC. Returns false if it is one too many.
  bool Admit(const Descriptor& socket) ABSL_LOCKS_EXCLUDED(mu_);
  // Takes a peer as gRPC writes it. Never returns null.
  std::shared_ptr<SocketAccount> Find(const std::string& peer) const ABSL_LOCKS_EXCLUDED(mu_);

  // Waits until each socket that has just come has made its first call, or has had a second to.
  void AwaitFirstCalls(Time deadline) const ABSL_LOCKS_EXCLUDED(mu_);

 private:
  struct Socket {
    std::string peer;  // HOST:PORT.
    std::shared_ptr<SocketAccount> account;
  };

  void Forget(int descriptor) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  // Each run schedules the next.
  void Patrol() ABSL_LOCKS_EXCLUDED(mu_);
  void Inspect() ABSL_LOCKS_EXCLUDED(mu_);

  // What all sockets' buffers may take: only part of the budget, since gRPC's count runs ahead of
  // their contents, and a flood goes on between two inspections.
  const int64_t allowance_;
  const size_t socket_size_;
  const size_t most_sockets_;
  const std::function<void()> on_severed_;
  const std::shared_ptr<SocketAccount> nobody_ = std::make_shared<SocketAccount>(Descriptor());

  mutable Mutex mu_;
  // A socket that gRPC has closed stays until an inspection finds that out, or a new one gets its
  // descriptor.
  absl::flat_hash_map<int, Socket> sockets_ ABSL_GUARDED_BY(mu_);
  StringMap<int> descriptors_by_peer_ ABSL_GUARDED_BY(mu_);

  // Only the timers' thread touches these.
  Time next_inspection_;
  Throttle warnings_;
  Timers timers_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_LISTENERS_GRPC_SOCKET_GUARD_H_
