#include "server/channel/rails/line.h"

#include <algorithm>
#include <utility>

#include "base/logging.h"

namespace hawser::rails {
namespace {

absl::Status ProcessIsGone() { return absl::UnavailableError("its Rails process is gone"); }

}  // namespace

Line::Answer Line::Call(v1::RailsCall call) {
  calling_.Set(true);
  process_->CountCall(1);
  std::optional<Answer> answer;
  while (!answer) {
    call.set_client(id());
    process_->Send(std::exchange(call, {}));
    const MutexLock lock(mu_);
    while (!answer_ && !broadcast_ && !lost_) changed_.Wait(mu_);
    if (answer_ || lost_) {
      answer = std::exchange(answer_, std::nullopt).value_or(Answer{ProcessIsGone()});
    } else {
      // It is sent from here, since the message log's thread must not wait for a socket.
      call.set_broadcast_error(SendableMessage(*std::exchange(broadcast_, std::nullopt)));
    }
  }
  process_->CountCall(-1);
  calling_.Set(false);
  return *std::move(answer);
}

void Line::CallAndRecord(v1::RailsCall call, StepKind& kind, Time arrived) {
  const Attempt attempt{&kind, arrived, Clock::now()};
  Record(attempt, Call(std::move(call)), 1);
}

void Line::Record(const Attempt& attempt, const Answer& answer, uint32_t commands) const {
  const uint32_t errors = answer.status.ok() ? 0 : std::clamp(answer.errors, 1U, commands);
  if (errors > 0) outcomes_.Record(attempt, admission_.sender(), answer.status, errors);
  if (errors < commands) outcomes_.Record(attempt, admission_.sender(), {}, commands - errors);
}

void Line::OnDone(const v1::RailsEffect::Done& done) {
  const MutexLock lock(mu_);
  answer_ = {done.error().empty() ? absl::OkStatus() : absl::InternalError(done.error()),
             done.errors(), done.identity()};
  answer_->status.Update(std::exchange(failure_, absl::OkStatus()));
  changed_.Signal();
}

void Line::OnBroadcast(const absl::Status& outcome) {
  const MutexLock lock(mu_);
  broadcast_ = outcome;
  changed_.Signal();
}

void Line::Disconnect() {
  Expel({admission_.admitted() ? CloseReason::kKicked : CloseReason::kRejected});
}

void Line::SendAway(Phase phase) {
  life_.End(phase, {CloseReason::kShutdown, absl::UnavailableError("its Rails process is stopping"),
                    true});
}

void Line::Lose() {
  Expel({CloseReason::kShutdown, ProcessIsGone(), true});
  const MutexLock lock(mu_);
  lost_ = true;
  changed_.Signal();
}

void Line::Fail(const absl::Status& why) {
  if (static Throttle warnings; warnings.Allows()) {
    Log(LogLevel::kWarning, "an Action Cable client is told to reconnect: {}", MessageOf(why));
  }
  Expel({CloseReason::kOverloaded, why, true});
  const MutexLock lock(mu_);
  failure_.Update(why);
}

Ending MissedEnding() {
  return {CloseReason::kKicked, absl::DataLossError("it may have missed messages"), true};
}

}  // namespace hawser::rails
