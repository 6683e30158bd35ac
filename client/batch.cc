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

// Every frame leaves room for this.
constexpr size_t kLongestNumbering = 64;

size_t SizeInFrame(size_t size) { return wire::FieldSize(kIdFieldSize + size); }

absl::Status StatusOf(const v1::Reply& reply) {
  if (!reply.has_error()) return absl::OkStatus();
  const auto code = static_cast<Code>(reply.error().code());
  return {code == Code::kOk ? Code::kInternal : code, reply.error().message()};
}

}  // namespace

absl::Status Limits::CheckCommand(size_t size) const {
  if (SizeInFrame(size) + kLongestNumbering <= frame_size) return absl::OkStatus();
  return Error(Code::kInvalidArgument, "the command has {} bytes; the broker's limit is {}",
               SizeInFrame(size), frame_size - kLongestNumbering);
}

bool Batch::Obeys(const Limits& limits) const {
  return commands_ <= limits.frame_commands && bytes() + kLongestNumbering <= limits.frame_size;
}

bool Batch::HasRoom(size_t size, const Limits& limits) const {
  return !sealed_ && commands_ < limits.frame_commands &&
         bytes() + SizeInFrame(size) + kLongestNumbering <=
             std::min(kTargetFrameSize, limits.frame_size);
}

wire::Writer Batch::Append(size_t size, bool is_publish, Completion done) {
  const size_t start = std::exchange(bytes_, bytes_ + SizeInFrame(size));
  frame_.resize(bytes_);
  has_publishes_ |= is_publish;
  wire::Writer out(frame_.data() + start);
  out.Begin(v1::ClientFrame::kCommandsFieldNumber, kIdFieldSize + size);
  out.Varint(v1::Command::kIdFieldNumber, done ? kWantReply : kNoReply);
  last_id_at_ = out.position() - 1 - frame_.data();
  if (done) waiters_.push_back({commands_, std::move(done)});
  ++commands_;
  return out;
}

std::string_view Batch::Seal(const std::optional<Numbering>& numbering) {
  sealed_ = true;
  frame_[last_id_at_] = kWantReply;
  if (!numbering || !has_publishes_) return std::string_view(frame_).substr(0, bytes_);
  frame_.resize(bytes_ + kLongestNumbering);
  // The fields come after the tag and a length of one byte.
  char* const fields = &frame_[bytes_ + 2];
  wire::Writer out(fields);
  out.Bytes(v1::Numbering::kPublisherFieldNumber, numbering->publisher);
  out.Varint(v1::Numbering::kStreamFieldNumber, numbering->stream);
  out.Varint(v1::Numbering::kFirstFieldNumber, first_);
  out.Varint(v1::Numbering::kUnansweredFieldNumber, numbering->unanswered);
  if (first_sent_ != 0) out.Varint(v1::Numbering::kFirstSentUnixMsFieldNumber, first_sent_);
  wire::Writer(&frame_[bytes_])
      .Begin(v1::ClientFrame::kNumberingFieldNumber, out.position() - fields);
  return {frame_.data(), out.position()};
}

std::vector<Batch> Batch::CastDoubt(const absl::Status& unknown, int64_t sent,
                                    Progress& progress) && {
  std::vector<Batch> rest;
  wire::Reader commands(std::string_view(frame_).substr(0, bytes_));
  std::string_view command;
  for (size_t index = 0; commands.Bytes(v1::ClientFrame::kCommandsFieldNumber, command); ++index) {
    const std::string_view fields = command.substr(kIdFieldSize);
    if (index < answered_) {
      progress.bytes += SizeInFrame(fields.size());
      continue;
    }
    const bool is_publish = fields.starts_with(wire::BytesTag(v1::Command::kPublishFieldNumber));
    if (rest.empty() || rest.back().has_publishes_ != is_publish) {
      Batch& batch = rest.emplace_back(first_ + index, created_);
      batch.unknown_ = unknown;
      batch.first_sent_ = first_sent_ != 0 ? first_sent_ : sent;
      batch.doomed_ = doomed_ || !is_publish;
    }
    Completion done = index == NextAwaited() ? std::move(waiters_[next_waiter_++].done) : nullptr;
    rest.back().Append(fields.size(), is_publish, std::move(done)).Raw(fields);
  }
  for (Batch& batch : rest) batch.sealed_ = true;
  return rest;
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
  while (answered_ < commands_)
    SettleNext(unknown_.ok() ? status : unknown_, v1::Reply::default_instance(), progress);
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
