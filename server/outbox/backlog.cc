#include "server/outbox/backlog.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "base/string_map.h"
#include "server/limits.h"
#include "server/outbox/outbox.h"

namespace hawser {

void Backlog::Add(Outbox& outbox) {
  const MutexLock lock(mu_);
  outboxes_.insert(&outbox);
}

void Backlog::Remove(Outbox& outbox) {
  const MutexLock lock(mu_);
  outboxes_.erase(&outbox);
  Shrink(outboxes_);
}

void Backlog::CutFurthestBehind() {
  std::vector<std::pair<size_t, std::shared_ptr<Outbox>>> behind;
  const MutexLock cutting(cutting_mu_);
  if (!too_much()) return;
  {
    const MutexLock lock(mu_);
    for (Outbox* outbox : outboxes_) {
      const size_t pending = outbox->pending();
      if (pending == 0) continue;
      if (auto alive = outbox->weak_from_this().lock())
        behind.emplace_back(pending, std::move(alive));
    }
  }
  std::sort(behind.rbegin(), behind.rend());
  for (size_t i = 0; i < behind.size() && too_much(); ++i) {
    behind[i].second->End(
        {CloseReason::kSlowSubscriber,
         Limit("max-pending-total")
             .Exceeded("slow subscriber: the broker holds too many unsent messages, and this "
                       "connection is furthest behind; resume from the last position"),
         true});
  }
}

}  // namespace hawser
