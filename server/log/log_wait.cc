#include "server/log/log_wait.h"

#include <optional>
#include <utility>

namespace hawser {

LogWait::Ticket::Ticket(std::shared_ptr<LogWait> wait, size_t bytes)
    : wait_(std::move(wait)), bytes_(bytes + 1) {
  wait_->bytes_ += bytes_;
}

LogWait::Ticket::~Ticket() {
  if (wait_ == nullptr || bytes_ == 0) return;
  (*this)(wait_->given_up_ ? absl::OkStatus()
                           : absl::UnknownError("the broker stopped before the outcome was known"));
}

void LogWait::Ticket::operator()(const absl::Status& outcome) {
  if (!outcome.ok()) {
    const MutexLock lock(wait_->mu_);
    wait_->failure_.Update(outcome);
    wait_->failed_ = true;
  }
  if ((wait_->bytes_ -= std::exchange(bytes_, 0)) == 0) wait_->CallBackIfDue();
}

void LogWait::Then(Callback callback) {
  {
    const MutexLock lock(mu_);
    callback_ = std::move(callback);
  }
  CallBackIfDue();
}

void LogWait::GiveUp(absl::Status why) {
  {
    const MutexLock lock(mu_);
    why_given_up_ = std::move(why);
    given_up_ = true;
  }
  CallBackIfDue();
}

void LogWait::CallBackIfDue() {
  Callback callback;
  absl::Status failure;
  {
    const MutexLock lock(mu_);
    if (callback_ == nullptr || bytes() > 0) return;
    callback = std::exchange(callback_, nullptr);
    failure = std::exchange(failure_, absl::OkStatus());
    failed_ = false;
    if (bytes_ > 0) failure.Update(why_given_up_);
  }
  callback(failure);
}

absl::Status LogWait::BlockOn(absl::FunctionRef<void(Ticket)> call) {
  const auto wait = std::make_shared<LogWait>();
  call(Ticket(wait, 0));
  return wait->Block(Time::max());
}

absl::Status LogWait::Block(Time deadline) {
  if (settled()) return absl::OkStatus();

  struct Result {
    Mutex mu;
    CondVar known;
    std::optional<absl::Status> status ABSL_GUARDED_BY(mu);
  };
  const auto result = std::make_shared<Result>();
  Then([result](const absl::Status& status) {
    const MutexLock lock(result->mu);
    result->status = status;
    result->known.Signal();
  });
  const MutexLock lock(result->mu);
  while (!result->status && result->known.WaitUntil(result->mu, deadline)) {
  }
  return result->status.value_or(TooLate());
}

}  // namespace hawser
