#include "client/pipeline.h"

#include <string>
#include <utility>

#include "base/status.h"

namespace hawser::client {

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
    restores_.back().Append(fields.size(), std::move(request.done)).Raw(fields);
  }
}

std::optional<std::string_view> Pipeline::NextFrame() {
  if (!restores_.empty()) {
    sent_.push_back({std::move(restores_.front()), next_sequence_, /*restores=*/true});
    restores_.pop_front();
  } else if (std::optional<Batch> batch = queue_.Take()) {
    sent_.push_back({*std::move(batch), next_sequence_, /*restores=*/false});
  } else {
    return std::nullopt;
  }
  next_sequence_ += sent_.back().batch.commands();
  return sent_.back().batch.Seal();
}

bool Pipeline::Answer(const v1::Reply& reply) {
  if (sent_.empty()) return false;
  auto& [batch, first_sequence, restores] = sent_.front();
  Progress uncounted;
  if (!batch.Answer(reply.sequence() - first_sequence, reply, restores ? uncounted : progress_)) {
    return false;
  }
  if (batch.answered() == batch.commands()) sent_.pop_front();
  return true;
}

void Pipeline::Report() { queue_.Record(std::exchange(progress_, {})); }

void Pipeline::Abandon(const absl::Status& cause, std::optional<uint64_t> last_sequence) {
  std::erase_if(sent_, [](const Sent& sent) { return sent.restores; });
  while (last_sequence && !sent_.empty() && sent_.back().first_sequence > *last_sequence &&
         sent_.back().batch.answered() == 0) {
    queue_.PutBack(std::move(sent_.back().batch));
    sent_.pop_back();
  }
  const absl::Status unknown =
      Error(Code::kUnknown, "the outcome is unknown: the connection ended before the answer ({})",
            MessageOf(cause));
  for (Sent& sent : sent_) sent.batch.Fail(unknown, progress_);
  sent_.clear();
  Report();
}

}  // namespace hawser::client
