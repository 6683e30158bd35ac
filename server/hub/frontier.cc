#include "server/hub/frontier.h"

#include <algorithm>

#include "absl/hash/hash.h"
#include "absl/random/random.h"

namespace hawser {

Frontier::Stripes Frontier::StripeOf(const Outbox* outbox) {
  return static_cast<Stripes>(1U << (absl::HashOf(outbox) % (8 * sizeof(Stripes))));
}

Frontier::Frontier()
    : timeline_(absl::Uniform<uint32_t>(absl::BitGen(), 1, UINT32_MAX)),
      settled_{Mark{.timeline = timeline_}} {}

void Frontier::Pause(absl::FunctionRef<void(const Marks&)> paused) {
  const MutexLock gate(gate_);
  {
    const MutexLock lock(mu_);
    if (!follows_) settled_.front().stamp = last_stamp_;
  }
  paused(settled());
}

Marks Frontier::settled() const {
  const MutexLock lock(mu_);
  return settled_;
}

Mark Frontier::Stamp(Time now) {
  uint64_t last = last_stamp_.load(std::memory_order_relaxed);
  uint64_t next = 0;
  do {
    next = std::max(last + 1, StampAt(now));
  } while (!last_stamp_.compare_exchange_weak(last, next, std::memory_order_relaxed));
  return {.stamp = next, .timeline = timeline_};
}

uint64_t Frontier::StampAt(Time time) {
  return std::max<int64_t>(std::chrono::nanoseconds(time.time_since_epoch()).count(), 1);
}

void Frontier::Follow(size_t partitions) {
  const MutexLock lock(mu_);
  follows_ = true;
  settled_.clear();
  while (settled_.size() < partitions) settled_.push_back({.partition = settled_.size()});
}

void Frontier::Settle(Mark mark) {
  const MutexLock lock(mu_);
  settled_[mark.partition] = mark;
}

}  // namespace hawser
