#ifndef HAWSER_SERVER_CHANNEL_RAILS_PROCESS_H_
#define HAWSER_SERVER_CHANNEL_RAILS_PROCESS_H_

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/mutex.h"
#include "hawser/v1/rails.pb.h"
#include "metrics/snapshot.h"
#include "server/auth/gatekeeper.h"
#include "server/channel/rails/names.h"
#include "server/executor/timers.h"

namespace hawser::rails {

class Client;

// One attached `hawser-rails`, and the clients that are pinned to it. Their steps run in its lane,
// which has a worker for each of its threads. So calls wait in the executor, where they show, and
// never in Ruby. The fleet, its stream and its clients share it. Any thread may call it.
class Process : public std::enable_shared_from_this<Process> {
 public:
  // Neither is called once Detach has returned.
  struct Stream {
    std::function<void(const v1::ToRails&)> write;  // It may block.
    std::function<void()> cancel;
  };

  struct Parts {
    const Gatekeeper& gatekeeper;
    Names& names;
    Timers& timers;
  };

  // `admitted` is as the gatekeeper has filled it in.
  Process(const Parts& parts, uint64_t id, const v1::FromRails::Hello& hello, Handshake admitted,
          std::shared_ptr<Lane> lane, Stream stream);

  // For the thread that reads its stream.
  void Receive(v1::FromRails& frame) ABSL_LOCKS_EXCLUDED(mu_);
  // The stream is gone, and so each client is told to reconnect.
  void Detach() ABSL_LOCKS_EXCLUDED(mu_);

  // For the fleet.
  // Returns false if it takes no more clients.
  bool Add(uint64_t id, std::weak_ptr<Client> client) ABSL_LOCKS_EXCLUDED(mu_);
  // The lowest is the best for a new client: whether it drains, whether it is stuck, and its
  // clients for each thread.
  std::tuple<bool, bool, double> load() const ABSL_LOCKS_EXCLUDED(mu_);
  // Ends its stream if its token has expired, or its identity has been banned.
  void Review() ABSL_LOCKS_EXCLUDED(mu_);
  RailsProcessStats Read() const ABSL_LOCKS_EXCLUDED(mu_);

  // For its clients.
  void Remove(uint64_t id) ABSL_LOCKS_EXCLUDED(mu_);
  // Calls that gather during a write leave together. It may block.
  void Send(v1::RailsCall call) ABSL_LOCKS_EXCLUDED(mu_);
  // With 1 when a call starts, and -1 when it has ended.
  void CountCall(int change) ABSL_LOCKS_EXCLUDED(mu_);
  // By its token's grants.
  absl::Status CheckPublish(std::string_view topic) const ABSL_LOCKS_EXCLUDED(mu_);
  absl::Status CheckSubscribe(std::string_view topic) const ABSL_LOCKS_EXCLUDED(mu_);

  const std::string& identity() const { return identity_; }
  Lane& lane() const { return *lane_; }
  Names& names() const { return parts_.names; }

 private:
  void Renew(const std::string& authorization) ABSL_LOCKS_EXCLUDED(mu_);
  // Sends the clients away over that time, and ends the stream when the last has gone. Commands
  // that are still waiting as long again are skipped.
  void Drain(Duration period) ABSL_LOCKS_EXCLUDED(mu_);
  void EndIfDrained() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  // The caller must let go of them with no lock held, since that may destroy one.
  std::vector<std::shared_ptr<Client>> ListClients() const ABSL_LOCKS_EXCLUDED(mu_);
  std::shared_ptr<Client> Find(uint64_t id) const ABSL_LOCKS_EXCLUDED(mu_);
  Duration BusyAt(Time now) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    return busy_ + running_ * (now - counted_);
  }

  const Parts parts_;
  const uint64_t id_;
  const std::string name_;
  const std::string identity_;
  const int threads_;
  const std::shared_ptr<Lane> lane_;
  const Stream stream_;

  mutable Mutex mu_;
  Grants grants_ ABSL_GUARDED_BY(mu_);
  Time expires_ ABSL_GUARDED_BY(mu_);
  absl::flat_hash_map<uint64_t, std::weak_ptr<Client>> clients_ ABSL_GUARDED_BY(mu_);
  bool draining_ ABSL_GUARDED_BY(mu_) = false;
  bool detached_ ABSL_GUARDED_BY(mu_) = false;

  v1::ToRails unsent_ ABSL_GUARDED_BY(mu_);
  bool writing_ ABSL_GUARDED_BY(mu_) = false;
  CondVar written_;

  int running_ ABSL_GUARDED_BY(mu_) = 0;
  uint64_t calls_ ABSL_GUARDED_BY(mu_) = 0;
  Duration busy_ ABSL_GUARDED_BY(mu_){};  // As of `counted_`.
  Time counted_ ABSL_GUARDED_BY(mu_);
  Cell<double> cpu_;
};

}  // namespace hawser::rails

#endif  // HAWSER_SERVER_CHANNEL_RAILS_PROCESS_H_
