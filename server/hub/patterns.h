#ifndef HAWSER_SERVER_HUB_PATTERNS_H_
#define HAWSER_SERVER_HUB_PATTERNS_H_

#include <atomic>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "base/mutex.h"
#include "proto/pattern_tree.h"
#include "server/hub/topic.h"

namespace hawser {

// The outboxes that subscribe by pattern. Each topic remembers which of them match it, so a
// publisher takes this lock only when the patterns have changed. The hub owns it. Any thread may
// call it.
class Patterns {
 public:
  // `added` runs before any publisher can see the pattern.
  void Add(std::string_view pattern, Outbox& outbox, absl::FunctionRef<void()> added)
      ABSL_LOCKS_EXCLUDED(mu_);
  // A publisher that holds a shard's lock may still be acting on them.
  void Remove(std::span<const std::string_view> patterns, Outbox& outbox) ABSL_LOCKS_EXCLUDED(mu_);
  // Says whether the outbox wants cursors, and so must get all of its runs in order.
  void KeepInOrder(Outbox& outbox, bool in_order) ABSL_LOCKS_EXCLUDED(mu_);
  bool any_in_order() const ABSL_LOCKS_EXCLUDED(mu_);

  // These two require the topic's shard to be locked.
  const Topic::Matches& Matching(Topic& topic) ABSL_LOCKS_EXCLUDED(mu_) {
    if (topic.matches_version != version_.load()) Refresh(topic);
    return topic.matches;
  }
  bool Matches(Topic& topic, Outbox& outbox) ABSL_LOCKS_EXCLUDED(mu_);

  bool AnyMatches(std::string_view topic) ABSL_LOCKS_EXCLUDED(mu_);
  // Visits those that have exactly this pattern.
  void ForEachWith(std::string_view pattern, absl::FunctionRef<void(Outbox*)> visit)
      ABSL_LOCKS_EXCLUDED(mu_);

 private:
  void Refresh(Topic& topic) ABSL_LOCKS_EXCLUDED(mu_);

  mutable Mutex mu_;
  PatternTree<Outbox*> tree_ ABSL_GUARDED_BY(mu_);
  absl::flat_hash_set<const Outbox*> in_order_ ABSL_GUARDED_BY(mu_);
  std::atomic<uint64_t> version_ = 0;  // Raised under mu_, at every change.
};

}  // namespace hawser

#endif  // HAWSER_SERVER_HUB_PATTERNS_H_
