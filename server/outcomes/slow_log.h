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

// Keeps recent commands that were slow or failed, and logs some of them. Each kind of step has its
// own allowance for each trouble, so a flood of one sort hides no other. Any thread may call it.
class SlowLog {
 public:
  enum class Trouble { kSlow, kRefused, kFailed };

  // admin.proto's SlowCommand explains these.
  struct Entry {
    double unix_seconds = 0;
    const StepKind* kind = nullptr;
    std::string identity;
    uint64_t connection = 0;
    Duration wait{};
    Duration run{};
    std::string error;
    std::string traceparent;
    uint32_t commands = 1;
  };

  static constexpr size_t kEntriesKept = 1000;
  // The allowance of one kind of step and one trouble, in each period.
  static constexpr Duration kPeriod = std::chrono::seconds(5);
  static constexpr int kEntriesPerPeriod = 100;
  static constexpr int kLinesPerPeriod = 3;

  // `describe` is called only within the allowance.
  void Add(const StepKind& kind, Trouble trouble, Time now, absl::FunctionRef<Entry()> describe)
      ABSL_LOCKS_EXCLUDED(mu_);

  // In no order.
  std::vector<Entry> Read() const ABSL_LOCKS_EXCLUDED(mu_);

 private:
  struct Allowance {
    std::deque<Entry> entries;  // Oldest first.
    Time period_end;
    int in_period = 0;
    uint64_t unlogged = 0;
  };

  // Drops the oldest entry of the allowance that has the most.
  void MakeRoom() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  mutable Mutex mu_;
  absl::flat_hash_map<std::pair<const StepKind*, Trouble>, Allowance> allowances_
      ABSL_GUARDED_BY(mu_);
  size_t size_ ABSL_GUARDED_BY(mu_) = 0;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_OUTCOMES_SLOW_LOG_H_
