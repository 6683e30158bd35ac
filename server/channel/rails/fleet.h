#ifndef HAWSER_SERVER_CHANNEL_RAILS_FLEET_H_
#define HAWSER_SERVER_CHANNEL_RAILS_FLEET_H_

#include <atomic>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "server/channel/rails/names.h"
#include "server/channel/rails/process.h"
#include "server/dispatcher/delegate.h"

namespace hawser::rails {

// The Rails processes that are attached to this broker. It gives each new client to the one with
// the fewest for its threads. It must outlive every connection. Any thread may call it.
class Fleet {
 public:
  // Each takes a thread of the admin service.
  static constexpr int kMostProcesses = 256;

  // The timers must be stopped before it is destroyed.
  Fleet(Executor& executor, const Catalog& catalog, const Gatekeeper& gatekeeper, Timers& timers);

  // Takes a process's first frame. Detach must follow, unless it fails.
  absl::StatusOr<std::shared_ptr<Process>> Attach(v1::FromRails& first, Handshake admitted,
                                                  Process::Stream stream) ABSL_LOCKS_EXCLUDED(mu_);
  void Detach(const std::shared_ptr<Process>& process) ABSL_LOCKS_EXCLUDED(mu_);

  // As a Delegate::Make, for a client whose I/O thread has that list.
  absl::StatusOr<std::unique_ptr<Delegate>> MakeClient(const SharedParts& shared,
                                                       const OwnParts& own,
                                                       const std::shared_ptr<ReadyList>& ready_list,
                                                       v1::RailsCall::Open open);

  RailsStats Read() const ABSL_LOCKS_EXCLUDED(mu_);

 private:
  std::vector<std::shared_ptr<Process>> List() const ABSL_LOCKS_EXCLUDED(mu_);
  // The executor never frees a lane, so those of processes that have gone are used again.
  std::shared_ptr<Lane> LendLane(int threads) ABSL_LOCKS_EXCLUDED(mu_);

  Executor& executor_;
  Names names_;
  const Process::Parts parts_;
  Counter arrived_;
  Counter turned_away_;
  std::atomic<uint64_t> last_id_ = 0;

  mutable Mutex mu_;
  std::vector<Lane*> spare_lanes_ ABSL_GUARDED_BY(mu_);
  std::vector<std::shared_ptr<Process>> processes_ ABSL_GUARDED_BY(mu_);
};

}  // namespace hawser::rails

#endif  // HAWSER_SERVER_CHANNEL_RAILS_FLEET_H_
