#include "server/outcomes/slow_log.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "proto/connection_id.h"

namespace hawser {
namespace {

void WriteLine(const SlowLog::Entry& entry, SlowLog::Trouble trouble, uint64_t unlogged) {
  const std::string action = fmt::format("{}#{}", entry.action->channel, entry.action->name);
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

void SlowLog::Add(const Action& action, Trouble trouble, Time now,
                  absl::FunctionRef<Entry()> describe) {
  Entry entry;
  uint64_t unlogged = 0;
  {
    const MutexLock lock(mu_);
    Kind& kind = kinds_[{&action, trouble}];
    if (now >= kind.period_end) {
      kind.period_end = now + kPeriod;
      kind.in_period = 0;
    }
    const bool logged = kind.in_period < kLinesPerPeriod;
    unlogged = std::exchange(kind.unlogged, logged ? 0 : kind.unlogged + 1);
    if (kind.in_period == kEntriesPerPeriod) return;
    ++kind.in_period;
    if (size_ == kEntriesKept) MakeRoom();
    ++size_;
    kind.entries.push_back(describe());
    if (!logged) return;
    entry = kind.entries.back();
  }
  WriteLine(entry, trouble, unlogged);
}

void SlowLog::MakeRoom() {
  const auto size = [](const auto& kind) { return kind.second.entries.size(); };
  std::ranges::max_element(kinds_, {}, size)->second.entries.pop_front();
  --size_;
}

std::vector<SlowLog::Entry> SlowLog::Read() const {
  std::vector<Entry> all;
  const MutexLock lock(mu_);
  for (const auto& [key, kind] : kinds_) {
    all.insert(all.end(), kind.entries.begin(), kind.entries.end());
  }
  return all;
}

}  // namespace hawser
