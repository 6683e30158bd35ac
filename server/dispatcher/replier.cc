#include "server/dispatcher/replier.h"

#include <utility>

namespace hawser {
namespace {

// Few enough to fit in a frame, even if each is an error of the greatest length.
constexpr size_t kRepliesPerEvent = 1024;

}  // namespace

void Replier::Answer(const Attempt& attempt, events::Reply reply) const {
  Record(attempt, reply.status);
  if (!reply.wanted()) return;
  Trim(reply);
  outbox_.Send(std::move(reply));
}

void Replier::AnswerAll(const Attempt& attempt, std::span<const MessageLog::Group> groups,
                        uint64_t sequence, Wakeups& wakeups) const {
  events::PublishReplies replies;
  uint32_t published = 0;
  for (const auto& [publications, result, duplicate] : groups) {
    if (result.ok()) {
      published += publications.size();
    } else {
      Record(attempt, result.status(), publications.size());
    }
    for (size_t i = 0; i < publications.size(); ++i) {
      const uint64_t id = publications[i].command_id;
      if (!result.ok()) {
        replies.entries.push_back({id, sequence + i + 1, result.status()});
      } else if (id != 0) {
        replies.entries.push_back(
            {id, sequence + i + 1, Position{result->epoch, result->offset + i}, duplicate});
      }
      if (replies.entries.size() == kRepliesPerEvent)
        outbox_.Send(std::exchange(replies, {}), wakeups);
    }
    sequence += publications.size();
  }
  if (published > 0) Record(attempt, absl::OkStatus(), published);
  if (!replies.entries.empty()) outbox_.Send(std::move(replies), wakeups);
}

}  // namespace hawser
