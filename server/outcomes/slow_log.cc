#include "server/outcomes/slow_log.h"

#include <algorithm>

#include "base/logging.h"
#include "base/text.h"
#include "base/units.h"
#include "proto/connection_id.h"

namespace hawser {
namespace {

void WriteLine(const SlowLog::Entry& entry, SlowLog::Trouble trouble, uint64_t unlogged) {
  const std::string action = fmt::format("{}#{}", entry.kind->channel, entry.kind->name);
  const std::string connection = ConnectionName(entry.connection);
  std::string line = fmt::format(
      "{} command: {}{} by {} {} waited {} and ran for {}", entry.error.empty() ? "slow" : "failed",
      action, entry.commands > 1 ? fmt::format(" ({} together)", entry.commands) : "",
      entry.identity.empty() ? "an anonymous client" : Quoted(entry.identity),
      connection.empty() ? "in a unary call" : "on connection " + connection,
      FormatSeconds(ToSeconds(entry.wait)), FormatSeconds(ToSeconds(entry.run)));
  if (!entry.traceparent.empty()) line += ", traceparent " + entry.traceparent;
  if (unlogged > 0) line += fmt::format(" (and {} like it since the last line)", unlogged);
  if (!entry.error.empty()) line += ": " + entry.error;
  // A refusal is the broker doing its job.
  WriteLog(trouble == SlowLog::Trouble::kRefused ? LogLevel::kInfo : LogLevel::kWarning, line,
           {{"action", action},
            {"identity", entry.identity},
            {"connection", connection},
            {"wait_seconds", ToSeconds(entry.wait)},
            {"run_seconds", ToSeconds(entry.run)},
            {"error", entry.error},
            {"traceparent", entry.traceparent}});
}

}  // namespace

void SlowLog::Add(const StepKind& kind, Trouble trouble, Time now,
                  absl::FunctionRef<Entry()> describe) {
  Entry entry;
  uint64_t unlogged = 0;
  {
    const MutexLock lock(mu_);
    Allowance& allowance = allowances_[{&kind, trouble}];
    if (now >= allowance.period_end) {
      allowance.period_end = now + kPeriod;
      allowance.in_period = 0;
    }
    const bool logged = allowance.in_period < kLinesPerPeriod;
    unlogged = std::exchange(allowance.unlogged, logged ? 0 : allowance.unlogged + 1);
    if (allowance.in_period == kEntriesPerPeriod) return;
    ++allowance.in_period;
    if (size_ == kEntriesKept) MakeRoom();
    ++size_;
    allowance.entries.push_back(describe());
    if (!logged) return;
    entry = allowance.entries.back();
  }
  WriteLine(entry, trouble, unlogged);
}

void SlowLog::MakeRoom() {
  const auto size = [](const auto& allowance) { return allowance.second.entries.size(); };
  std::ranges::max_element(allowances_, {}, size)->second.entries.pop_front();
  --size_;
}

std::vector<SlowLog::Entry> SlowLog::Read() const {
  std::vector<Entry> all;
  const MutexLock lock(mu_);
  for (const auto& [key, allowance] : allowances_) {
    all.insert(all.end(), allowance.entries.begin(), allowance.entries.end());
  }
  return all;
}

}  // namespace hawser
