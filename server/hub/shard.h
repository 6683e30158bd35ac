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
#include "server/hub/topic.h"

namespace hawser {

// A slice of the hub's topics under one lock, kept in order of size so that the largest can be
// found at once.
class alignas(64) Shard {
 public:
  // `footprint` is the memory that all shards' topics take, and `dead_footprint` the part for those
  // with no reader and no message. `largest` shows this shard's top size class, which is 0 if it
  // has nothing to give up.
  Shard(Gauge& footprint, Gauge& dead_footprint, Cell<uint8_t>& largest)
      : footprint_(footprint), dead_footprint_(dead_footprint), largest_(largest) {}

  Topic* Find(std::string_view name) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);
  Topic& FindOrCreate(std::string_view name) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);

  // To be called when a topic's history has changed, or whether it has readers.
  void Account(Topic& topic) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);

  // Frees the largest topic's oldest runs or, if it has none, whatever else it can do without.
  void Evict() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);
  // Frees the topic that has been dead for longest. Returns false if there is none.
  bool EvictDead() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);

  // Drops the messages from before `time`, and the topics that nobody has used since.
  void Expire(Time time) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);

  void ForEach(absl::FunctionRef<void(const Topic&)> visit) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);

  Mutex mu;
  Gauge topic_count;
  Counter published;
  Counter published_bytes;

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

  void Erase(Topic& topic) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);
  void UpdateLargest(int at_most) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu);

  Gauge& footprint_;
  Gauge& dead_footprint_;
  Cell<uint8_t>& largest_;
  absl::flat_hash_set<std::unique_ptr<Topic>, ByName, ByName> topics_ ABSL_GUARDED_BY(mu);
  std::array<std::list<Topic*>, kSizeClasses> by_size_ ABSL_GUARDED_BY(mu);
  absl::InsecureBitGen random_ ABSL_GUARDED_BY(mu);
};

}  // namespace hawser

#endif  // HAWSER_SERVER_HUB_SHARD_H_
