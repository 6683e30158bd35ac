#ifndef HAWSER_SERVER_OUTCOMES_SLOW_LOG_H_
#define HAWSER_SERVER_OUTCOMES_SLOW_LOG_H_

#include <cstdint>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "base/clock.h"
#include "base/mutex.h"
#include "server/executor/job.h"

namespace hawser {

// Keeps recent commands that were slow or failed, and writes some of them to the log. Each action
// has an allowance for each kind of trouble, so a flood of one kind hides no other. Any thread may
// call it.
class SlowLog {
 public:
  enum class Trouble { kSlow, kRefused, kFailed };

  // admin.proto's SlowCommand explains these.
  struct Entry {
    double unix_seconds = 0;
    const Action* action = nullptr;
    std::string identity;
    uint64_t connection = 0;
    Duration wait{};
    Duration run{};
    std::string error;
    std::string traceparent;
    uint32_t commands = 1;
  };

  static constexpr size_t kEntriesKept = 1000;
  // The allowance of one action and kind of trouble, in each period.
  static constexpr Duration kPeriod = std::chrono::seconds(5);
  static constexpr int kEntriesPerPeriod = 100;
  static constexpr int kLinesPerPeriod = 3;

  // `describe` is called only within the allowance.
  void Add(const Action& action, Trouble trouble, Time now, absl::FunctionRef<Entry()> describe)
      ABSL_LOCKS_EXCLUDED(mu_);

  // In no order.
  std::vector<Entry> Read() const ABSL_LOCKS_EXCLUDED(mu_);

 private:
  struct Kind {
    std::deque<Entry> entries;  // Oldest first.
    Time period_end;
    int in_period = 0;
    uint64_t unlogged = 0;
  };

  // Drops the oldest entry of the kind that has the most.
  void MakeRoom() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  mutable Mutex mu_;
  absl::flat_hash_map<std::pair<const Action*, Trouble>, Kind> kinds_ ABSL_GUARDED_BY(mu_);
  size_t size_ ABSL_GUARDED_BY(mu_) = 0;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_OUTCOMES_SLOW_LOG_H_
