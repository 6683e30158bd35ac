#include "server/dispatcher/publish_commands.h"

#include <utility>
#include <vector>

#include "base/status.h"

namespace hawser {
namespace {

// How much of one connection's publishing may be in the message log at once.
constexpr size_t kMostInLog = 4 * kMiB;
// A frame of this size is not yet bulk.
constexpr size_t kSmallFrame = 16 * kKiB;

// A failure says only that this try did not publish the message, and an earlier one may have.
void CastDoubt(std::vector<MessageLog::Group>& groups) {
  for (MessageLog::Group& group : groups) {
    const absl::Status& status = group.result.status();
    // Either no try could work, or the log has judged by its receipt.
    if (status.ok() || absl::IsInvalidArgument(status) || absl::IsAborted(status) ||
        absl::IsFailedPrecondition(status) || absl::IsUnknown(status)) {
      continue;
    }
    group.result =
        Error(Code::kUnknown, "the first try may have been published, and this one failed: {}",
              MessageOf(status));
  }
}

}  // namespace

PublishCommands::PublishCommands(const SharedParts& parts, const Admission& admission,
                                 Agenda& agenda, RateLimit& rate_limit, const Replier& replier)
    : options_(parts.options),
      gatekeeper_(parts.gatekeeper),
      log_(parts.log),
      admission_(admission),
      agenda_(agenda),
      rate_limit_(rate_limit),
      replier_(replier) {}

bool PublishCommands::MustWait(const Frame& frame) const {
  const size_t in_log = agenda_.bytes_in_log();
  const MessageLog::Pressure pressure = log_.pressure();
  if (pressure == MessageLog::Pressure::kNone) return in_log > kMostInLog;
  return pressure == MessageLog::Pressure::kFull || in_log > 0 || frame.bytes.size() > kSmallFrame;
}

void PublishCommands::AwaitRoom() {
  if (agenda_.bytes_in_log() == 0) log_.AwaitRoom(agenda_.NewTicket(0));
}

void PublishCommands::Run(std::span<const Publication> publications,
                          std::shared_ptr<const Frame> frame, uint32_t index, uint64_t sequence,
                          Attempt attempt) {
  const size_t share_of_frame = frame->bytes.size() * publications.size() / frame->commands;
  // Until its last publications have started, the frame counts towards the queue.
  const bool ends_frame = &publications.back() == &frame->publications.back();
  const Numbering* numbering = frame->numbering ? &*frame->numbering : nullptr;
  const MessageLog::Source source{admission_.identity(), admission_.id(),
                                  ends_frame ? frame->footprint() : 0, numbering,
                                  numbering == nullptr ? 0 : numbering->first + index};
  // Any of those that are sent again may have landed without its neighbours.
  const bool resent = numbering != nullptr && numbering->resent();
  std::vector<MessageLog::Group> groups;
  while (!publications.empty())
    groups.push_back(NextGroup(publications, resent ? 1 : publications.size(), attempt));
  log_.Publish(std::move(groups), source,
               [&replier = replier_, sequence, resent, attempt = std::move(attempt),
                ticket = agenda_.NewTicket(share_of_frame), frame = std::move(frame)](
                   std::span<const MessageLog::Group> outcomes, Wakeups& wakeups) mutable {
                 std::vector<MessageLog::Group> doubted;
                 if (resent) {
                   doubted.assign(outcomes.begin(), outcomes.end());
                   CastDoubt(doubted);
                   outcomes = doubted;
                 }
                 replier.AnswerAll(attempt, outcomes, sequence, wakeups);
                 ticket(absl::OkStatus());  // Each failure has had its own reply.
               });
}

inline MessageLog::Group PublishCommands::NextGroup(std::span<const Publication>& rest, size_t most,
                                                    Attempt& attempt) {
  const Options& options = *options_;
  const Publication& first = rest.front();
  absl::Status status = rate_limit_.Check();
  if (!attempt.traceparent.empty()) status.Update(attempt.CheckTrace());
  status.Update(gatekeeper_.CheckPublish(first.topic, admission_.grants(), admission_.identity()));
  status.Update(CheckFit(first, options));
  size_t count = 1;
  if (!status.ok() || !first.key.empty()) most = 1;
  while (count < most && rest[count].SameTopic(first) && rest[count].key.empty() &&
         Fits(rest[count], options) && rate_limit_.Take()) {
    ++count;
  }
  MessageLog::Group group{rest.first(count)};
  if (!status.ok()) group.result = std::move(status);
  rest = rest.subspan(count);
  return group;
}

}  // namespace hawser
