#ifndef HAWSER_SERVER_LOG_REDIS_PATTERN_FEED_H_
#define HAWSER_SERVER_LOG_REDIS_PATTERN_FEED_H_

#include <map>
#include <string>

#include "absl/functional/any_invocable.h"
#include "base/string_map.h"
#include "server/hub/mirror.h"
#include "server/log/redis/link_pair.h"

namespace hawser::redis {

// Has Redis announce the topics that patterns match. Those cannot be caught up on, so after an
// outage each pattern gets a Gap. It belongs to the Redis thread.
class PatternFeed {
 public:
  PatternFeed(const Names& names, Mirror& mirror) : names_(names), mirror_(mirror) {}

  void Add(uint64_t id, const std::string& pattern, absl::AnyInvocable<void()> ready);
  void Remove(uint64_t id, const std::string& pattern);

  // Null during an outage.
  void Use(LinkPair* links);

  size_t size() const { return leases_by_glob_.size(); }

 private:
  struct Watch {
    int leases = 0;
    std::map<uint64_t, absl::AnyInvocable<void()>> waiters;
  };

  // Redis's * also matches dots, so it announces somewhat more than the hub then delivers.
  std::string Glob(std::string_view pattern) const;
  // The confirmation also shows that earlier messages have passed, so each waiter gets its own.
  void Subscribe(const std::string& pattern, uint64_t up_to_id, bool after_outage);

  const Names& names_;
  Mirror& mirror_;
  LinkPair* links_ = nullptr;
  StringMap<Watch> patterns_;
  StringMap<int> leases_by_glob_;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_PATTERN_FEED_H_
