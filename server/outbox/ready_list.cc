#include "server/outbox/ready_list.h"

#include <algorithm>
#include <iterator>

namespace hawser {

Wakeups::~Wakeups() {
  for (auto& [list, outboxes] : groups_) {
    list->mu_.Lock();
    list->outboxes_.insert(list->outboxes_.end(), std::make_move_iterator(outboxes.begin()),
                           std::make_move_iterator(outboxes.end()));
    const bool rung = std::exchange(list->rung_, true);
    list->mu_.Unlock();
    if (!rung) list->ring_();
  }
}

void Wakeups::Add(ReadyList& list, std::shared_ptr<Outbox> outbox) {
  auto* group = std::find_if(groups_.begin(), groups_.end(),
                             [&](const Group& other) { return other.list == &list; });
  if (group == groups_.end()) group = &groups_.emplace_back(Group{&list});
  group->outboxes.push_back(std::move(outbox));
}

}  // namespace hawser
