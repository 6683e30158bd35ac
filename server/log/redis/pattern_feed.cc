#include "server/log/redis/pattern_feed.h"

#include <algorithm>
#include <optional>

namespace hawser::redis {

Lease PatternFeed::Feed(const std::string& pattern, bool replays,
                        absl::AnyInvocable<void()> ready) {
  ++leases_[pattern];
  (replays ? replays_ : waiters_)[++last_waiter_] = std::move(ready);
  return MakeLease([this, pattern, waiter = last_waiter_] {
    waiters_.erase(waiter);
    replays_.erase(waiter);
    if (--leases_[pattern] == 0) leases_.erase(pattern);
    Shrink(leases_);
  });
}

void PatternFeed::Work() {
  if (waiters_.empty() && replays_.empty()) return;
  std::optional<uint64_t> read_for;
  uint64_t all_read_for = last_waiter_;
  for (Progress& partition : partitions_) {
    all_read_for = std::min(all_read_for, partition.read_for);
    if (!partition.link->outage().ok()) continue;
    read_for = std::min(partition.read_for, read_for.value_or(partition.read_for));
    if (partition.read_for == last_waiter_ || partition.asking || !partition.link->ready())
      continue;
    partition.asking = true;
    partition.link->RunInOrder(
        Script::kLook, {}, [&partition, waiter = last_waiter_](const Answer&, Wakeups* wakeups) {
          partition.asking = false;
          if (wakeups != nullptr) partition.read_for = waiter;
        });
  }
  CallUpTo(waiters_, read_for.value_or(0));
  CallUpTo(replays_, all_read_for);
}

void PatternFeed::CallUpTo(Waiters& waiters, uint64_t last) {
  while (!waiters.empty() && waiters.begin()->first <= last) {
    waiters.extract(waiters.begin()).mapped()();
  }
}

void PatternFeed::OnLoss(Wakeups& wakeups) {
  for (const auto& [pattern, count] : leases_) mirror_.ReportGap(pattern, wakeups);
}

}  // namespace hawser::redis
