#include "server/dispatcher/registry.h"

#include <utility>

#include "server/limits.h"

namespace hawser {

Ending ShutdownEnding() {
  return {CloseReason::kShutdown, absl::UnavailableError("the broker is shutting down"), true};
}

std::vector<std::shared_ptr<Connection>> Registry::List() const {
  std::vector<std::shared_ptr<Connection>> all;
  const MutexLock lock(mu_);
  all.reserve(connections_.size());
  for (const auto& [id, weak] : connections_) {
    if (auto connection = weak.lock()) all.push_back(std::move(connection));
  }
  return all;
}

bool Registry::AwaitEmpty(Time deadline) {
  const MutexLock lock(mu_);
  while (!connections_.empty() && empty_.WaitUntil(mu_, deadline)) {
  }
  return connections_.empty();
}

absl::StatusOr<Lease> Registry::TakeSlot(const std::string& peer) {
  const MutexLock lock(mu_);
  if (const auto socket = streams_by_socket_.find(peer);
      socket != streams_by_socket_.end() && socket->second >= options_->max_streams_per_socket) {
    return Limit("max-streams-per-socket")
        .Exceeded("this socket already carries {} streams", options_->max_streams_per_socket);
  }
  if (options_->max_connections > 0 && streams_ >= options_->max_connections) {
    return Limit("max-connections")
        .Exceeded("the broker already has {} connections", options_->max_connections);
  }
  ++streams_;
  ++streams_by_socket_[peer];
  return MakeLease([this, peer] {
    const MutexLock relock(mu_);
    --streams_;
    if (--streams_by_socket_[peer] == 0) streams_by_socket_.erase(peer);
  });
}

void Registry::Add(uint64_t id, std::weak_ptr<Connection> connection) {
  opened_.Add();
  const MutexLock lock(mu_);
  connections_.emplace(id, std::move(connection));
}

void Registry::Remove(uint64_t id) {
  const MutexLock lock(mu_);
  connections_.erase(id);
  if (connections_.empty()) empty_.SignalAll();
}

ConnectionStats Registry::ReadTotals() const {
  const auto ended = [&](CloseReason reason) { return endings_[std::to_underlying(reason)].Get(); };
  ConnectionStats stats{.opened = opened_.Get(),
                        .cut_as_slow = ended(CloseReason::kSlowSubscriber),
                        .broken = broken_.Get(),
                        .kicked = ended(CloseReason::kKicked)};
  for (size_t i = 0; i < endings_.size(); ++i) {
    stats.disconnects.emplace_back(kCloseReasonNames[i], endings_[i].Get());
  }
  return stats;
}

}  // namespace hawser
