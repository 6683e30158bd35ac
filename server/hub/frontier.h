#ifndef HAWSER_SERVER_HUB_FRONTIER_H_
#define HAWSER_SERVER_HUB_FRONTIER_H_

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "base/clock.h"
#include "base/mutex.h"
#include "server/codec/mark.h"

namespace hawser {

class Outbox;

// How far the hub has delivered the message log. Patterns' cursors rest on it: an outbox that wants
// cursors gets each partition's runs in the order of their stamps, so one mark says which of them a
// client has had. The hub owns it. Any thread may call it.
class Frontier {
 public:
  // Some of the locks that keep outboxes in order. Each outbox has one, which it shares with
  // others.
  using Stripes = uint16_t;
  static Stripes StripeOf(const Outbox* outbox);

  // While this lives, no other thread stamps a run for those stripes' outboxes.
  class InOrder {
   public:
    InOrder(Frontier& frontier, Stripes stripes) : frontier_(frontier), stripes_(stripes) {
      ForEach<&Mutex::Lock>();
    }
    InOrder(const InOrder&) = delete;
    InOrder& operator=(const InOrder&) = delete;
    ~InOrder() { ForEach<&Mutex::Unlock>(); }

   private:
    template <void (Mutex::*kCall)()>
    void ForEach() ABSL_NO_THREAD_SAFETY_ANALYSIS {
      for (unsigned rest = stripes_; rest != 0; rest &= rest - 1) {
        (frontier_.stripes_[std::countr_zero(rest)].mu.*kCall)();
      }
    }

    Frontier& frontier_;
    const Stripes stripes_;
  };

  Frontier();

  // The message log shares this lock while it delivers, and calls nobody back meanwhile.
  Mutex& gate() ABSL_LOCK_RETURNED(gate_) { return gate_; }
  // Calls back between deliveries. All runs up to those marks are in their outboxes, and none
  // after.
  void Pause(absl::FunctionRef<void(const Marks&)> paused) ABSL_LOCKS_EXCLUDED(gate_, mu_);
  // Marks up to which all runs are in their outboxes. They may be a second old.
  Marks settled() const ABSL_LOCKS_EXCLUDED(mu_);

  // For a lone broker. Its stamps keep pace with the clock, so that a time is a place in its log.
  Mark Stamp(Time now);
  static uint64_t StampAt(Time time);
  uint32_t timeline() const { return timeline_; }

  // For a log that is stamped elsewhere. The first comes before any other call.
  void Follow(size_t partitions) ABSL_LOCKS_EXCLUDED(mu_);
  void Settle(Mark mark) ABSL_LOCKS_EXCLUDED(mu_);

 private:
  struct alignas(64) Stripe {
    Mutex mu;
  };

  const uint32_t timeline_;
  alignas(64) std::atomic<uint64_t> last_stamp_ = 0;
  std::array<Stripe, 8 * sizeof(Stripes)> stripes_;
  Mutex gate_;
  mutable Mutex mu_;
  Marks settled_ ABSL_GUARDED_BY(mu_);
  bool follows_ ABSL_GUARDED_BY(mu_) = false;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_HUB_FRONTIER_H_
