#include "server/outcomes/outcomes.h"

#include <vector>

#include "base/status.h"
#include "base/text.h"

namespace hawser {
namespace {

// Of an error's message, and of the identity that a refused client came with.
constexpr size_t kLongestText = 300;

size_t CodeOf(const absl::Status& status) { return static_cast<size_t>(status.code()); }

// True if the client asked for what it cannot have, as opposed to being let down.
bool IsRefusal(const absl::Status& status) {
  if (const std::optional<size_t> limit = Limit::IndexOf(status)) return !Limit::IsShared(*limit);
  switch (status.code()) {
    case Code::kInvalidArgument:
    case Code::kNotFound:
    case Code::kAlreadyExists:
    case Code::kPermissionDenied:
    case Code::kFailedPrecondition:
    case Code::kOutOfRange:
    case Code::kUnauthenticated:
      return true;
    default:
      return false;
  }
}

// The limit's option or else the code, in a string that is never freed.
const std::string& CauseOf(const absl::Status& status) {
  static const auto& names = *[] {
    auto* all = new std::vector<std::string>;
    for (const std::string_view limit : kLimits) all->push_back(fmt::format("--{}", limit));
    for (int code = 0; code <= static_cast<int>(Code::kUnauthenticated); ++code) {
      all->push_back(absl::StatusCodeToString(static_cast<Code>(code)));
    }
    return all;
  }();
  return names[Limit::IndexOf(status).value_or(kLimits.size() + CodeOf(status))];
}

std::string Describe(const absl::Status& status) {
  if (status.ok()) return "";
  return fmt::format("{}: {}", absl::StatusCodeToString(status.code()),
                     ToUtf8(std::string(status.message().substr(0, kLongestText))));
}

}  // namespace

void Outcomes::Record(const Attempt& attempt, Sender sender, const absl::Status& status,
                      uint32_t commands) {
  Action& action = *attempt.action;
  const Time now = Clock::now();
  latency_.Observe(now - attempt.arrived, commands);
  longest_ns_.Record((now - attempt.arrived).count(), now);
  const bool slow = now - attempt.arrived >= options_->slow_command;
  if (slow) action.slow.Add(commands);
  if (status.ok()) action.succeeded.Add(commands);
  if (status.ok() && !slow) return;

  const SlowLog::Trouble trouble = status.ok()
                                       ? SlowLog::Trouble::kSlow
                                       : RecordError(action, sender.connection, status, commands);
  slow_log_.Add(action, trouble, now, [&] {
    return SlowLog::Entry{.unix_seconds = UnixSeconds(),
                          .action = &action,
                          .identity = ToUtf8(sender.identity.substr(0, kLongestText)),
                          .connection = sender.connection,
                          .wait = attempt.started - attempt.arrived,
                          .run = now - attempt.started,
                          .error = Describe(status),
                          .traceparent = attempt.traceparent,
                          .commands = commands};
  });
}

SlowLog::Trouble Outcomes::RecordError(Action& action, uint64_t connection,
                                       const absl::Status& status, uint32_t commands) {
  CountError(status, commands);
  action.last_error.Set(&CauseOf(status));
  if (connection == 0 || action.last_error_connection.Get() != connection) {
    action.last_error_connection.Set(connection);
    action.error_handovers.Add();
  }
  const bool refused = IsRefusal(status);
  (refused ? action.refused : action.failed).Add(commands);
  return refused ? SlowLog::Trouble::kRefused : SlowLog::Trouble::kFailed;
}

void Outcomes::CountError(const absl::Status& status, uint32_t times) {
  errors_[CodeOf(status)].Add(times);
  CountLimitOf(status, times);
}

void Outcomes::CountLimitOf(const absl::Status& status, uint32_t times) {
  if (const std::optional<size_t> limit = Limit::IndexOf(status)) limit_hits_[*limit].Add(times);
}

CommandStats Outcomes::Read() const {
  CommandStats stats{.slow_after = ToSeconds(options_->slow_command),
                     .latency = latency_.Read(),
                     .longest_recent = ToSeconds(
                         Duration(longest_ns_.Read(Clock::now(), std::chrono::seconds(3))))};
  for (size_t i = 1; i < errors_.size(); ++i) {
    stats.errors.emplace_back(absl::StatusCodeToString(static_cast<Code>(i)), errors_[i].Get());
  }
  for (size_t i = 0; i < kLimits.size(); ++i) {
    stats.limit_hits.emplace_back(kLimits[i], limit_hits_[i].Get());
  }
  return stats;
}

}  // namespace hawser
