#include "server/executor/lanes.h"

#include <algorithm>

#include "metrics/snapshot.h"

namespace hawser {

Lanes::Lanes() { lanes_.emplace_back(true, kMostWorkers); }

Lane& Lanes::Add(int max_workers, bool leaves_room) {
  Lane& lane = lanes_.emplace_back(false, max_workers);
  lane.leaves_room = leaves_room;
  return lane;
}

Lane* Lanes::Next(const PoolSize& size) {
  Lane* next = nullptr;
  for (Lane& lane : lanes_) {
    if (lane.waiters.empty() || !HasRoom(lane, size)) continue;
    if (next == nullptr || lane.waiters.front().since < next->waiters.front().since) next = &lane;
  }
  return next;
}

bool Lanes::HasRoom(const Lane& lane, const PoolSize& size) const {
  if (lane.built_in) return true;
  const int for_handlers = size.elastic() ? std::min(size.grown, size.max - 1) : size.max;
  // The more a lane holds, the more it leaves free, so those that hang together share the pool too.
  const int spare = lane.leaves_room ? std::min((lane.workers + 6) / 7, size.max / 8) : 0;
  if (size.elastic() && running_handlers_ + spare >= size.max - 1) return false;
  return lane.workers < lane.max_workers.Get() && running_handlers_ < for_handlers;
}

Lane::Waiter Lanes::BeginTurn(Lane& lane) {
  ++lane.workers;
  if (!lane.built_in) ++running_handlers_;
  return lane.waiters.Pop();
}

void Lanes::EndTurn(Lane& lane) {
  --lane.workers;
  if (!lane.built_in) --running_handlers_;
}

int Lanes::Demand(Time overdue) const {
  int demand = 0;
  for (const Lane& lane : lanes_) {
    if (!IsOverdue(lane, overdue)) continue;
    demand +=
        std::clamp(lane.max_workers.Get() - lane.workers, 0, static_cast<int>(lane.waiters.size()));
  }
  return demand;
}

}  // namespace hawser
