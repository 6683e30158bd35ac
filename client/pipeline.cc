#include "client/pipeline.h"

#include <ranges>
#include <string>
#include <utility>

#include "base/status.h"

namespace hawser::client {

void Pipeline::Number(std::string_view publisher, uint32_t stream,
                      int64_t brokers_unix_milliseconds) {
  numbering_ = {publisher, stream};
  brokers_unix_milliseconds_ = brokers_unix_milliseconds;
  welcomed_ = Clock::now();
}

void Pipeline::AddRestores(std::vector<Request> requests) {
  const Limits limits = queue_.limits();
  for (Request& request : requests) {
    const std::string fields = request.command.SerializeAsString();
    if (const absl::Status status = limits.CheckCommand(fields.size()); !status.ok()) {
      request.done(status, v1::Reply::default_instance());
      continue;
    }
    if (restores_.empty() || !restores_.back().HasRoom(fields.size(), limits)) {
      restores_.emplace_back();
    }
    restores_.back()
        .Append(fields.size(), /*is_publish=*/false, std::move(request.done))
        .Raw(fields);
  }
}

std::optional<std::string_view> Pipeline::NextFrame() {
  if (!restores_.empty()) {
    sent_.push_back({std::move(restores_.front()), next_sequence_, /*restores=*/true});
    restores_.pop_front();
  } else {
    for (;;) {
      std::optional<Batch> batch = queue_.Take();
      if (!batch) return std::nullopt;
      sent_.push_back({*std::move(batch), next_sequence_, /*restores=*/false});
      if (!sent_.back().batch.doomed()) break;
      FailDoomed();
      Report();
    }
    if (numbering_) numbering_->unanswered = queue_.first_unanswered();
  }
  next_sequence_ += sent_.back().batch.commands();
  return sent_.back().batch.Seal(numbering_);
}

void Pipeline::FailDoomed() {
  for (; !sent_.empty() && sent_.front().batch.doomed(); sent_.pop_front()) {
    sent_.front().batch.Fail(absl::OkStatus(), progress_);
  }
}

bool Pipeline::Answer(const v1::Reply& reply) {
  if (sent_.empty()) return false;
  auto& [batch, first_sequence, restores, at] = sent_.front();
  Progress uncounted;
  if (!batch.Answer(reply.sequence() - first_sequence, reply, restores ? uncounted : progress_)) {
    return false;
  }
  if (batch.answered() == batch.commands()) sent_.pop_front();
  FailDoomed();
  return true;
}

void Pipeline::Report() { queue_.Record(std::exchange(progress_, {})); }

void Pipeline::Abandon(const absl::Status& cause, std::optional<uint64_t> last_sequence) {
  const absl::Status unknown =
      Error(Code::kUnknown, "the outcome is unknown: the connection ended before the answer ({})",
            MessageOf(cause));
  for (auto& [batch, first_sequence, restores, at] : std::views::reverse(sent_)) {
    if (restores) continue;
    if (batch.doomed() ||
        (last_sequence && first_sequence > *last_sequence && batch.answered() == 0)) {
      queue_.PutBack(std::move(batch));
      continue;
    }
    const int64_t sent = brokers_unix_milliseconds_ + ToMilliseconds(at - welcomed_);
    for (Batch& rest : std::views::reverse(std::move(batch).CastDoubt(unknown, sent, progress_))) {
      queue_.PutBack(std::move(rest));
    }
  }
  sent_.clear();
  Report();
  if (!numbering_ && next_sequence_ > 1) queue_.DoomDoubtful();
  queue_.FailDoomed();
}

}  // namespace hawser::client
