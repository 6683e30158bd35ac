#include "server/outbox/ready_list.h"

#include <algorithm>
#include <iterator>

#include "server/outbox/backlog.h"

namespace hawser {

void ReadyList::Close() {
  {
    const MutexLock lock(mu_);
    closed_ = true;
  }
  Take();  // The outboxes and the list would keep each other alive.
  const MutexLock lock(ring_mu_);
  ring_ = [] {};
}

void ReadyList::Add(std::span<std::shared_ptr<Outbox>> outboxes) {
  {
    const MutexLock lock(mu_);
    if (closed_) return;
    outboxes_.insert(outboxes_.end(), std::make_move_iterator(outboxes.begin()),
                     std::make_move_iterator(outboxes.end()));
    if (std::exchange(rung_, true)) return;
  }
  const MutexLock lock(ring_mu_);
  ring_();
}

Wakeups::~Wakeups() {
  for (auto& [list, outboxes] : groups_) list->Add({outboxes.data(), outboxes.size()});
  if (backlog_ != nullptr) backlog_->Shed();
}

void Wakeups::Add(const std::shared_ptr<ReadyList>& list, std::shared_ptr<Outbox> outbox) {
  auto* group = std::find_if(groups_.begin(), groups_.end(),
                             [&](const Group& other) { return other.list == list; });
  if (group == groups_.end()) group = &groups_.emplace_back(Group{list});
  group->outboxes.push_back(std::move(outbox));
}

}  // namespace hawser
