#include "server/outcomes/outcomes.h"

#include "base/status.h"
#include "base/text.h"
#include "proto/traceparent.h"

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

Counter& CounterFor(const absl::Status& status, OutcomeCounters& counters) {
  return status.ok() ? counters.succeeded : IsRefusal(status) ? counters.refused : counters.failed;
}

SlowLog::Trouble TroubleOf(const absl::Status& status) {
  using enum SlowLog::Trouble;
  return status.ok() ? kSlow : IsRefusal(status) ? kRefused : kFailed;
}

std::string Describe(const absl::Status& status) {
  if (status.ok()) return "";
  return fmt::format("{}: {}", absl::StatusCodeToString(status.code()),
                     ToUtf8(std::string(status.message().substr(0, kLongestText))));
}

}  // namespace

absl::Status Attempt::CheckTrace() {
  if (traceparent.empty()) return absl::OkStatus();
  absl::Status status = ValidateTraceparent(traceparent);
  if (!status.ok()) traceparent.clear();
  return status;
}

Outcomes::Outcomes(const LiveOptions& options) : options_(options) {
  for (size_t i = 0; i < causes_.size(); ++i) {
    causes_[i] = i < kLimits.size()
                     ? fmt::format("--{}", kLimits[i])
                     : absl::StatusCodeToString(static_cast<Code>(i - kLimits.size()));
  }
}

void Outcomes::Record(const Attempt& attempt, Sender sender, const absl::Status& status,
                      uint32_t commands) {
  StepKind& kind = *attempt.kind;
  const Time now = Clock::now();
  latency_.Observe(now - attempt.arrived, commands);
  longest_ns_.Record((now - attempt.arrived).count(), now);
  const bool slow = now - attempt.arrived >= options_->slow_command;
  if (slow) kind.outcomes.slow.Add(commands);
  CounterFor(status, kind.outcomes).Add(commands);
  if (kind.admits)
    CounterFor(status, sender.connection == 0 ? call_admissions_ : stream_admissions_).Add();
  if (status.ok() && !slow) return;

  if (!status.ok()) RecordError(kind, sender.connection, status, commands);
  slow_log_.Add(kind, TroubleOf(status), now, [&] {
    return SlowLog::Entry{.unix_seconds = UnixSeconds(),
                          .kind = &kind,
                          .identity = ToUtf8(sender.identity.substr(0, kLongestText)),
                          .connection = sender.connection,
                          .wait = attempt.started - attempt.arrived,
                          .run = now - attempt.started,
                          .error = Describe(status),
                          .traceparent = attempt.traceparent,
                          .commands = commands};
  });
}

void Outcomes::RecordError(StepKind& kind, uint64_t connection, const absl::Status& status,
                           uint32_t commands) {
  CountError(status, commands);
  const size_t cause = Limit::IndexOf(status).value_or(kLimits.size() + CodeOf(status));
  kind.last_error.Set(&causes_[cause]);
  if (kind.admits) refusals_[cause].Add();
  if (connection == 0 || kind.last_error_connection.Get() != connection) {
    kind.last_error_connection.Set(connection);
    kind.error_handovers.Add();
  }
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
                         Duration(longest_ns_.Read(Clock::now(), std::chrono::seconds(3)))),
                     .stream_admissions = stream_admissions_.Read(),
                     .call_admissions = call_admissions_.Read()};
  for (size_t i = 0; i < causes_.size(); ++i)
    stats.refusals.emplace_back(causes_[i], refusals_[i].Get());
  for (size_t i = 1; i < errors_.size(); ++i) {
    stats.errors.emplace_back(absl::StatusCodeToString(static_cast<Code>(i)), errors_[i].Get());
  }
  for (size_t i = 0; i < kLimits.size(); ++i) {
    stats.limit_hits.emplace_back(kLimits[i], limit_hits_[i].Get());
  }
  return stats;
}

}  // namespace hawser
