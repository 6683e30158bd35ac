#ifndef HAWSER_SERVER_HUB_SHARD_H_
#define HAWSER_SERVER_HUB_SHARD_H_

#include <array>
#include <list>
#include <memory>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/random/random.h"
#include "base/clock.h"
#include "base/mutex.h"
#include "base/string_map.h"
#include "metrics/instruments.h"
#include "server/hub/graves.h"
#include "server/hub/name_index.h"
#include "server/hub/topic.h"

namespace hawser {

// A slice of the hub's topics under one lock, kept in order of size so that the largest can be
// found at once.
class alignas(64) Shard {
 public:
  // What all shards add to.
  struct Totals {
    Gauge footprint;       // The memory that topics take of history's budget.
    Gauge dead_footprint;  // The part for those with no reader and no message.
    Gauge retained_footprint;
    Graves graves;
  };

  // `largest` shows this shard's top size class, which is 0 if it has nothing to give up.
  Shard(Totals& totals, Cell<uint8_t>& largest) : totals_(totals), largest_(largest) {
    oldest_retained.Set(Time::max());
  }

  Topic* Find(std::string_view name) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);
  Topic& FindOrCreate(std::string_view name) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);

  // To be called when a topic's history has changed, or whether it has readers.
  void Account(Topic& topic) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);

  // Frees the largest topic's oldest runs or, if it has none, whatever else it can do without.
  void Evict() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);
  // Frees the topic that has been dead for longest. Returns false if there is none.
  bool EvictDead() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);

  // Keeps the topic's newest message that long, in place of the last. REQUIRES: history has it.
  void Retain(Topic& topic, uint64_t stamp_before_run, Time until)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);
  void Release(Topic& topic) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);
  // Releases the retained message that was published first, if there is any.
  void EvictRetained() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);

  // Drops the messages that have had their time. The first also frees the topics that nobody has
  // used within the TTL.
  void Expire(Time now, Duration ttl) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);
  void Expire(Topic& topic, Time now, Duration ttl) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);

  void ForEach(absl::FunctionRef<void(const Topic&)> visit) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);

  Mutex mu;
  NameIndex names ABSL_GUARDED_BY(mu);  // On a lone broker, of the topics that have had a message.
  Gauge topic_count;
  Counter published;
  Counter published_bytes;
  Cell<Time> oldest_retained;  // When it was published, or the maximum.

 private:
  // Two to each doubling. Class 0 is for topics with nothing to give up, and 1 for dead ones.
  static constexpr int kSizeClasses = 2 * 48;

  // Hashes and compares topics by name, so that the table holds nothing but pointers.
  struct ByName {
    using is_transparent = void;

    static std::string_view Name(std::string_view name) { return name; }
    static std::string_view Name(const std::unique_ptr<Topic>& topic) { return topic->name; }

    size_t operator()(const auto& key) const { return StringHash()(Name(key)); }
    bool operator()(const auto& a, const auto& b) const { return Name(a) == Name(b); }
  };

  void NoteOldestRetained() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);
  void Erase(Topic& topic) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);
  void UpdateLargest(int at_most) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);

  Totals& totals_;
  Cell<uint8_t>& largest_;
  absl::flat_hash_set<std::unique_ptr<Topic>, ByName, ByName> topics_ ABSL_GUARDED_BY(mu);
  std::array<std::list<Topic*>, kSizeClasses> by_size_ ABSL_GUARDED_BY(mu);
  std::list<Topic::Retained> retained_ ABSL_GUARDED_BY(mu);  // Oldest first.
  absl::InsecureBitGen random_ ABSL_GUARDED_BY(mu);
};

}  // namespace hawser

#endif  // HAWSER_SERVER_HUB_SHARD_H_
