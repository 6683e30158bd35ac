#ifndef HAWSER_TEST_SOAK_CHECKER_H_
#define HAWSER_TEST_SOAK_CHECKER_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "base/mutex.h"
#include "base/string_map.h"
#include "proto/position.h"
#include "test/soak/ledger.h"

namespace hawser::soak {

// Holds what each subscription receives against what the publishers were told, as it happens. Its
// memory does not grow with the number of messages. Any thread may call it.
//
// A Gap excuses one hole, so a Gap needs a cause itself: a loss of history. A reconnect is none,
// for a pattern either. Otherwise the client, which reports any hole that it sees, would cover for
// the broker.
class Checker {
 public:
  struct Counts {
    uint64_t deliveries = 0;
    uint64_t acknowledgements = 0;
    uint64_t failed_publishes = 0;
    uint64_t topic_gaps = 0;
    uint64_t pattern_gaps = 0;
  };

  // `window` is how many of a topic's messages a subscriber may lag by.
  Checker(const std::vector<std::string>& topics, size_t window);

  // Returns the subscription's number. REQUIRES: nothing has been published yet.
  int AddSubscription(std::string_view pattern);

  void Acknowledged(std::string_view topic, Position position, MessageId id);
  void Delivered(int subscription, std::string_view topic, Position position,
                 std::string_view data);
  void Gap(int subscription, std::string_view topic_or_pattern);
  // A publish may fail only once the message log has had a fault. A cut is no cause, nor is the
  // death of a broker on Redis.
  void PublishFailed(const absl::Status& why);
  // Call these before the fault. After a fork, a topic goes on under a new epoch without a Gap.
  void ExpectHistoryLoss();
  void ExpectFork();
  // Records a violation that was found elsewhere.
  void Fail(const absl::Status& violation);

  // The first violation.
  absl::Status status() const;
  // OK if every subscription has the last acknowledged message of each topic, or a Gap for it.
  absl::Status CheckTails() const;
  Counts counts() const;
  // How many subscriptions match a topic, on average.
  double fan_out() const;

 private:
  // One subscription's progress through one topic.
  struct Cursor {
    absl::Status Advance(Position next, MessageId id);

    Position last;
    bool excused = false;  // A Gap has come since `last`.
    uint64_t gaps = 0;
    std::set<uint64_t> past_epochs;
    std::map<uint32_t, uint32_t> sequences;  // Each publisher's latest.
  };

  struct Subscription {
    std::string pattern;
    StringMap<Cursor> cursors;
    uint64_t pattern_gaps = 0;
  };

  absl::Status CheckDelivery(Subscription& subscription, std::string_view topic, Position position,
                             std::string_view data) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  mutable Mutex mu_;
  StringMap<Ledger> ledgers_ ABSL_GUARDED_BY(mu_);
  std::vector<Subscription> subscriptions_ ABSL_GUARDED_BY(mu_);
  uint64_t losses_ ABSL_GUARDED_BY(mu_) = 0;
  uint64_t forks_ ABSL_GUARDED_BY(mu_) = 0;
  Counts counts_ ABSL_GUARDED_BY(mu_);
  absl::Status status_ ABSL_GUARDED_BY(mu_);
};

}  // namespace hawser::soak

#endif  // HAWSER_TEST_SOAK_CHECKER_H_
