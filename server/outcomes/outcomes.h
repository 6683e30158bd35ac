#ifndef HAWSER_SERVER_OUTCOMES_OUTCOMES_H_
#define HAWSER_SERVER_OUTCOMES_OUTCOMES_H_

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "metrics/recent_peak.h"
#include "metrics/snapshot.h"
#include "server/executor/job.h"
#include "server/limits.h"
#include "server/live_options.h"
#include "server/outcomes/slow_log.h"

namespace hawser {

// A command that has started and has no answer yet. A client's admission, a unary call and a
// timer's tick count as commands too.
struct Attempt {
  // Fails if the traceparent is malformed, and then clears it, so that it is never passed on.
  absl::Status CheckTrace();

  StepKind* kind = nullptr;
  Time arrived;
  Time started;
  std::string traceparent;
};

// Learns how every command was answered, and how soon. Any thread may call it.
class Outcomes {
 public:
  // Who sent a command.
  struct Sender {
    uint64_t connection = 0;
    std::string_view identity;
  };

  // `options` must outlive it.
  explicit Outcomes(const LiveOptions& options);

  // That many commands, which ran together, are answered now.
  void Record(const Attempt& attempt, Sender sender, const absl::Status& status,
              uint32_t commands = 1);

  // For an error that is no command's answer.
  void CountError(const absl::Status& status, uint32_t times = 1);
  // For a limit that took effect without failing a command.
  void Count(Limit limit) { limit_hits_[limit.index()].Add(); }
  void CountLimitOf(const absl::Status& status, uint32_t times = 1);

  const SlowLog& slow_log() const { return slow_log_; }
  CommandStats Read() const;

 private:
  static constexpr size_t kCodes = static_cast<size_t>(absl::StatusCode::kUnauthenticated) + 1;

  void RecordError(StepKind& kind, uint64_t connection, const absl::Status& status,
                   uint32_t commands);

  const LiveOptions& options_;
  Histogram latency_;
  RecentPeak longest_ns_;
  std::array<Counter, kCodes> errors_;
  std::array<Counter, kLimits.size()> limit_hits_;
  // Each limit's option, and then each code. Each StepKind points into it.
  std::array<std::string, kLimits.size() + kCodes> causes_;
  std::array<Counter, kLimits.size() + kCodes> refusals_;
  OutcomeCounters stream_admissions_;
  OutcomeCounters call_admissions_;
  SlowLog slow_log_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_OUTCOMES_OUTCOMES_H_
