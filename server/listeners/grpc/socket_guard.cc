#include "server/listeners/grpc/socket_guard.h"

#include <algorithm>
#include <thread>
#include <vector>

#include "absl/strings/str_replace.h"
#include "base/cpu.h"
#include "base/logging.h"
#include "base/memory.h"
#include "server/budget/plan.h"

namespace hawser {

using std::chrono::milliseconds;

SocketGuard::SocketGuard(const Options& options, std::function<void()> on_severed)
    : allowance_(static_cast<int64_t>(options.max_transport_memory / 3 * 2)),
      socket_size_(SocketSize(options)),
      most_sockets_(MostSockets(options)),
      on_severed_(std::move(on_severed)) {
  timers_.At(Clock::now(), [this] { Patrol(); });
}

bool SocketGuard::Admit(const Descriptor& socket) {
  Socket added{Endpoint::PeerOf(socket).ToString(), std::make_shared<SocketAccount>(socket)};
  const MutexLock lock(mu_);
  Forget(socket.get());
  if (sockets_.size() >= most_sockets_) return false;
  descriptors_by_peer_[added.peer] = socket.get();
  sockets_[socket.get()] = std::move(added);
  return true;
}

void SocketGuard::Forget(int descriptor) {
  const auto gone = sockets_.extract(descriptor);
  if (gone.empty()) return;
  const auto listed = descriptors_by_peer_.find(gone.mapped().peer);
  if (listed != descriptors_by_peer_.end() && listed->second == descriptor)
    descriptors_by_peer_.erase(listed);
}

std::shared_ptr<SocketAccount> SocketGuard::Find(const std::string& peer) const {
  // "ipv4:1.2.3.4:5" or "ipv6:%5B::1%5D:5".
  const std::string address = absl::StrReplaceAll(peer.substr(peer.find(':') + 1),
                                                  {{"%5B", "["}, {"%5D", "]"}, {"%25", "%"}});
  const MutexLock lock(mu_);
  const auto found = descriptors_by_peer_.find(address);
  return found == descriptors_by_peer_.end() ? nobody_ : sockets_.at(found->second).account;
}

void SocketGuard::AwaitFirstCalls(Time deadline) const {
  const auto any_newcomer = [this] {
    const Time recently = Clock::now() - std::chrono::seconds(1);
    const MutexLock lock(mu_);
    return std::ranges::any_of(
        sockets_, [&](const auto& entry) { return entry.second.account->IsNewcomer(recently); });
  };
  while (Clock::now() < deadline && any_newcomer()) std::this_thread::sleep_for(milliseconds(10));
}

void SocketGuard::Patrol() {
  mu_.Lock();
  const size_t idle_size = sockets_.size() * socket_size_ / 2;  // At the least.
  mu_.Unlock();
  // While the whole process is smaller than the allowance, the sockets are asked only now and then,
  // so that none can save up its allowances.
  const int64_t headroom =
      allowance_ - static_cast<int64_t>(MemoryUse::Read().resident - idle_size);
  Duration cost{};
  if (headroom < 0 || Clock::now() >= next_inspection_) {
    const Duration start = CpuTime(CLOCK_THREAD_CPUTIME_ID);
    Inspect();
    cost = CpuTime(CLOCK_THREAD_CPUTIME_ID) - start;
    next_inspection_ = Clock::now() + 1000 * cost;
  }

  // Soon enough to catch a flood from loopback, but taking at most a fiftieth of a core.
  constexpr double kFloodBytesPerSecond = 4e9;
  const Duration pause =
      std::max({Duration(milliseconds(10)), 50 * cost,
                FromSeconds(std::min(static_cast<double>(headroom) / kFloodBytesPerSecond, 1.0))});
  timers_.At(Clock::now() + pause, [this] { Patrol(); });
}

void SocketGuard::Inspect() {
  struct Holder {
    int descriptor;
    Socket socket;
    int64_t held = 0;
  };
  std::vector<Holder> holders;
  {
    const MutexLock lock(mu_);
    for (const auto& [descriptor, socket] : sockets_) holders.push_back({descriptor, socket});
  }
  const Time now = Clock::now();
  int64_t total = 0;
  for (Holder& holder : holders) {
    holder.held = holder.socket.account->Measure(now);
    total += std::max<int64_t>(holder.held, 0);
  }

  if (total > allowance_) std::ranges::sort(holders, std::greater(), &Holder::held);
  for (auto next = holders.begin(); total > allowance_; ++next) {
    on_severed_();  // First, so that it is counted by the time that the client sees it.
    next->socket.account->Sever();
    if (warnings_.Allows()) {
      Log(LogLevel::kWarning,
          "closed the socket of {}, which held the most: {} of unfinished or unread frames "
          "(--max-transport-memory)",
          next->socket.peer, FormatSize(static_cast<double>(next->held)));
    }
    total -= std::exchange(next->held, -1);
  }

  const MutexLock lock(mu_);
  for (const auto& [descriptor, socket, held] : holders) {
    const auto same = sockets_.find(descriptor);
    if (held < 0 && same != sockets_.end() && same->second.account == socket.account)
      Forget(descriptor);
  }
}

}  // namespace hawser
