#include "client/batch.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "base/units.h"

namespace hawser::client {
namespace {

// Large enough to make the cost of a gRPC write vanish, small enough to stay in cache.
constexpr size_t kTargetFrameSize = 256 * kKiB;

// Reply.sequence tells commands apart, so an id only has to ask for a reply or not.
constexpr char kNoReply = 0;
constexpr char kWantReply = 1;
constexpr size_t kIdFieldSize = 2;

size_t SizeInFrame(size_t size) { return wire::FieldSize(kIdFieldSize + size); }

absl::Status StatusOf(const v1::Reply& reply) {
  if (!reply.has_error()) return absl::OkStatus();
  const auto code = static_cast<Code>(reply.error().code());
  return {code == Code::kOk ? Code::kInternal : code, reply.error().message()};
}

}  // namespace

absl::Status Limits::CheckCommand(size_t size) const {
  if (SizeInFrame(size) <= frame_size) return absl::OkStatus();
  return Error(Code::kInvalidArgument, "the command has {} bytes; the broker's limit is {}",
               SizeInFrame(size), frame_size);
}

bool Batch::Obeys(const Limits& limits) const {
  return commands_ <= limits.frame_commands && bytes() <= limits.frame_size;
}

bool Batch::HasRoom(size_t size, const Limits& limits) const {
  return commands_ < limits.frame_commands &&
         bytes() + SizeInFrame(size) <= std::min(kTargetFrameSize, limits.frame_size);
}

wire::Writer Batch::Append(size_t size, Completion done) {
  const size_t start = frame_.size();
  frame_.resize(start + SizeInFrame(size));
  wire::Writer out(frame_.data() + start);
  out.Begin(v1::ClientFrame::kCommandsFieldNumber, kIdFieldSize + size);
  out.Varint(v1::Command::kIdFieldNumber, done ? kWantReply : kNoReply);
  last_id_at_ = out.position() - 1 - frame_.data();
  if (done) waiters_.push_back({commands_, std::move(done)});
  ++commands_;
  return out;
}

std::string_view Batch::Seal() {
  frame_[last_id_at_] = kWantReply;
  return frame_;
}

bool Batch::Answer(uint64_t index, const v1::Reply& reply, Progress& progress) {
  if (index < answered_ || index >= commands_ || index > NextAwaited()) return false;
  const size_t silent = index - answered_;
  answered_ += silent;
  progress.commands += silent;
  progress.publishes.acknowledged += silent;
  SettleNext(StatusOf(reply), reply, progress);
  return true;
}

void Batch::Fail(const absl::Status& status, Progress& progress) {
  while (answered_ < commands_) SettleNext(status, v1::Reply::default_instance(), progress);
}

size_t Batch::NextAwaited() const {
  return next_waiter_ < waiters_.size() ? waiters_[next_waiter_].index : commands_;
}

void Batch::SettleNext(const absl::Status& status, const v1::Reply& reply, Progress& progress) {
  if (answered_ == NextAwaited()) {
    std::exchange(waiters_[next_waiter_++].done, nullptr)(status, reply);
  } else if (status.ok()) {
    ++progress.publishes.acknowledged;
  } else {
    ++progress.publishes.failed;
    progress.first_failure.Update(status);
  }
  ++progress.commands;
  if (++answered_ == commands_) progress.bytes += bytes();
}

}  // namespace hawser::client
