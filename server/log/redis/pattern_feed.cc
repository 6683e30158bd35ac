#include "server/log/redis/pattern_feed.h"

#include <algorithm>
#include <optional>

namespace hawser::redis {

Lease PatternFeed::Feed(const std::string& pattern, absl::AnyInvocable<void()> ready) {
  ++leases_[pattern];
  waiters_[++last_waiter_] = std::move(ready);
  return MakeLease([this, pattern, waiter = last_waiter_] {
    waiters_.erase(waiter);
    if (--leases_[pattern] == 0) leases_.erase(pattern);
    Shrink(leases_);
  });
}

void PatternFeed::Work() {
  if (waiters_.empty()) return;
  std::optional<uint64_t> read_for;
  for (Progress& partition : partitions_) {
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
  while (!waiters_.empty() && waiters_.begin()->first <= read_for.value_or(0)) {
    waiters_.extract(waiters_.begin()).mapped()();
  }
}

void PatternFeed::OnLoss(Wakeups& wakeups) {
  for (const auto& [pattern, count] : leases_) mirror_.ReportGap(pattern, wakeups);
}

}  // namespace hawser::redis
