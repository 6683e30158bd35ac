#include "client/command_queue.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "base/status.h"

namespace hawser::client {

CommandQueue::CommandQueue(EventLoop& loop, size_t max_unanswered_bytes)
    : loop_(loop), max_unanswered_bytes_(max_unanswered_bytes) {}

template <typename Encode>
absl::Status CommandQueue::Append(size_t size, size_t message_size, bool is_publish,
                                  Completion done, const Encode& encode) {
  bool was_empty = false;
  {
    MutexLock lock(mu_);
    while (unanswered_bytes_ > max_unanswered_bytes_ && refusal_.ok() && !loop_.IsCurrentThread()) {
      progressed_.Wait(mu_);
    }
    if (!refusal_.ok()) return refusal_;
    if (message_size > limits_.message_size) {
      return Error(Code::kInvalidArgument,
                   "the message has {} bytes; the broker's limit (--max-message-size) is {}",
                   message_size, limits_.message_size);
    }
    was_empty = unsent_.empty();
    if (was_empty || !unsent_.back().HasRoom(size, limits_)) {
      HAWSER_RETURN_IF_ERROR(limits_.CheckCommand(size));
      unsent_.emplace_back(pushed_ + 1);
    }
    Batch& batch = unsent_.back();
    const size_t before = batch.bytes();
    encode(batch.Append(size, is_publish, std::move(done)));
    unanswered_bytes_ += batch.bytes() - before;
    ++pushed_;
  }
  if (was_empty) loop_.Wake();
  return absl::OkStatus();
}

absl::Status CommandQueue::Push(const Publication& publication, Completion done) {
  return Append(publication.encoded_size(), publication.message_size(), /*is_publish=*/true,
                std::move(done), [&](wire::Writer out) { publication.Encode(out); });
}

absl::Status CommandQueue::Push(const v1::Command& command, Completion done) {
  const std::string fields = command.SerializeAsString();
  return Append(fields.size(), command.perform().data().size(), /*is_publish=*/false,
                std::move(done), [&](wire::Writer out) { out.Raw(fields); });
}

absl::Status CommandQueue::Flush() {
  MutexLock lock(mu_);
  const uint64_t target = pushed_;
  while (settled_ < target) progressed_.Wait(mu_);
  return std::exchange(unreported_failure_, absl::OkStatus());
}

void CommandQueue::Refuse(const absl::Status& reason) {
  MutexLock lock(mu_);
  refusal_.Update(reason);
  progressed_.SignalAll();
}

absl::Status CommandQueue::refusal() const {
  MutexLock lock(mu_);
  return refusal_;
}

Limits CommandQueue::limits() const {
  MutexLock lock(mu_);
  return limits_;
}

PublishCounts CommandQueue::publish_counts() const {
  MutexLock lock(mu_);
  return publishes_;
}

void CommandQueue::Submit(Request request) {
  const absl::Status status = Push(request.command, request.done);
  if (!status.ok()) request.done(status, v1::Reply::default_instance());
}

void CommandQueue::SetLimits(const Limits& limits) {
  {
    MutexLock lock(mu_);
    limits_ = limits;
    const auto obeys = [&](const Batch& batch) { return batch.Obeys(limits); };
    if (std::all_of(unsent_.begin(), unsent_.end(), obeys)) return;
  }
  FailUnsent(absl::UnavailableError("not sent: the broker came back with lower frame limits"));
}

void CommandQueue::DoomDoubtful() {
  MutexLock lock(mu_);
  for (Batch& batch : unsent_) batch.Doom();
}

void CommandQueue::FailDoomed() {
  FailWhile([](const Batch& batch) { return batch.doomed(); }, absl::OkStatus());
}

uint64_t CommandQueue::first_unanswered() const {
  MutexLock lock(mu_);
  return settled_ + 1;
}

std::optional<Batch> CommandQueue::Take() {
  MutexLock lock(mu_);
  if (unsent_.empty()) return std::nullopt;
  Batch batch = std::move(unsent_.front());
  unsent_.pop_front();
  return batch;
}

void CommandQueue::PutBack(Batch batch) {
  MutexLock lock(mu_);
  unsent_.push_front(std::move(batch));
}

void CommandQueue::Record(const Progress& progress) {
  if (progress.commands == 0 && progress.bytes == 0) return;
  MutexLock lock(mu_);
  settled_ += progress.commands;
  unanswered_bytes_ -= progress.bytes;
  publishes_.acknowledged += progress.publishes.acknowledged;
  publishes_.failed += progress.publishes.failed;
  unreported_failure_.Update(progress.first_failure);
  progressed_.SignalAll();
}

std::optional<Time> CommandQueue::oldest() const {
  MutexLock lock(mu_);
  if (unsent_.empty()) return std::nullopt;
  return unsent_.front().created();
}

void CommandQueue::FailUnsent(const absl::Status& status, Time cutoff) {
  FailWhile([&](const Batch& batch) { return batch.created() <= cutoff; }, status);
}

void CommandQueue::FailWhile(absl::FunctionRef<bool(const Batch&)> fails,
                             const absl::Status& status) {
  std::vector<Batch> failed;
  {
    MutexLock lock(mu_);
    for (; !unsent_.empty() && fails(unsent_.front()); unsent_.pop_front()) {
      failed.push_back(std::move(unsent_.front()));
    }
  }
  Progress progress;
  for (Batch& batch : failed) batch.Fail(status, progress);
  Record(progress);
}

}  // namespace hawser::client
