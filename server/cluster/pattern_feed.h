#ifndef HAWSER_SERVER_CLUSTER_PATTERN_FEED_H_
#define HAWSER_SERVER_CLUSTER_PATTERN_FEED_H_

#include <map>
#include <string>

#include "absl/functional/any_invocable.h"
#include "base/string_map.h"
#include "server/cluster/line.h"
#include "server/hub/hub.h"

namespace hawser::cluster {

// Has Redis announce the topics that patterns match. Those cannot be caught up on, so after an
// outage each pattern gets a Gap. It belongs to the backplane's thread.
class PatternFeed {
 public:
  PatternFeed(const Names& names, Hub& hub) : names_(names), hub_(hub) {}

  void Add(uint64_t id, const std::string& pattern, absl::AnyInvocable<void()> ready);
  void Remove(uint64_t id, const std::string& pattern);

  // Null during an outage.
  void Use(Line* line);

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
  Hub& hub_;
  Line* line_ = nullptr;
  StringMap<Watch> patterns_;
  StringMap<int> leases_by_glob_;
};

}  // namespace hawser::cluster

#endif  // HAWSER_SERVER_CLUSTER_PATTERN_FEED_H_
