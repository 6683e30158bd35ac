#ifndef HAWSER_SERVER_OUTBOX_BACKLOG_H_
#define HAWSER_SERVER_OUTBOX_BACKLOG_H_

#include <cstdint>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "base/mutex.h"
#include "metrics/instruments.h"

namespace hawser {

class Outbox;

// The memory that all outboxes hold together, and its limit. It must outlive every outbox and
// parcel. Any thread may call it.
class Backlog {
 public:
  explicit Backlog(size_t limit) : limit_(limit) {}

  int64_t bytes() const { return bytes_.Get(); }
  // True while it is under half of the limit.
  bool ample() const { return std::cmp_less(bytes(), limit_ / 2); }
  // A negative amount gives memory back.
  void Charge(int64_t bytes) { bytes_.Add(bytes); }

  // Cuts the outboxes that are furthest behind, until the rest are within the limit. Wakeups calls
  // it after any work that has added to an outbox. REQUIRES: the caller holds no lock.
  void Shed() {
    if (too_much()) CutFurthestBehind();
  }

 private:
  friend class Outbox;

  bool too_much() const { return std::cmp_greater(bytes(), limit_); }
  void CutFurthestBehind() ABSL_LOCKS_EXCLUDED(cutting_mu_, mu_);
  void Add(Outbox& outbox) ABSL_LOCKS_EXCLUDED(mu_);
  void Remove(Outbox& outbox) ABSL_LOCKS_EXCLUDED(mu_);

  const size_t limit_;
  Mutex cutting_mu_;  // So that two threads do not both cut for the same excess.
  Mutex mu_;
  absl::flat_hash_set<Outbox*> outboxes_ ABSL_GUARDED_BY(mu_);
  alignas(64) Gauge bytes_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_OUTBOX_BACKLOG_H_
