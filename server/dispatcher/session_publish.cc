// A session's publishes. They go to the backplane in order, and may overlap there.
#include <utility>

#include "server/dispatcher/connection.h"
#include "server/dispatcher/frame.h"
#include "server/dispatcher/session.h"

namespace hawser {
namespace {

// Replies are sent on once they take this much.
constexpr size_t kReplyBatchSize = 64 * kKiB;

// `sequence` is that of the command before the first publication.
void AnswerAll(Connection& connection, const Attempt& attempt,
               std::span<const Backplane::Group> groups, uint64_t sequence, Wakeups& wakeups) {
  std::string replies;
  const auto send = [&] {
    connection.outbox().Send(Bytes::Copy(std::exchange(replies, {})), wakeups);
  };
  uint32_t published = 0;
  for (const auto& [publications, result] : groups) {
    if (result.ok()) {
      published += publications.size();
    } else {
      connection.Record(attempt, result.status(), publications.size());
    }
    for (size_t i = 0; i < publications.size(); ++i) {
      const uint64_t id = publications[i].command_id;
      if (!result.ok()) {
        events::Append({id, sequence + i + 1, result.status()}, replies);
      } else if (id != 0) {
        events::Append({id, sequence + i + 1, {}, Position{result->epoch, result->offset + i}},
                       replies);
      }
      if (replies.size() >= kReplyBatchSize) send();
    }
    sequence += publications.size();
  }
  if (published > 0) connection.Record(attempt, absl::OkStatus(), published);
  if (!replies.empty()) send();
}

}  // namespace

void Session::Publish(std::span<const Publication> publications, std::shared_ptr<const Frame> frame,
                      Attempt attempt) {
  const Gatekeeper& gatekeeper = connection_.dispatcher().gatekeeper();
  const uint64_t sequence = std::exchange(sequence_, sequence_ + publications.size());
  const size_t share_of_frame = frame->bytes.size() * publications.size() / frame->commands;
  std::vector<Backplane::Group> groups;
  for (size_t count = 1; !publications.empty();
       publications = publications.subspan(std::exchange(count, 1))) {
    const Publication& first = publications.front();
    absl::Status status = CheckRate();
    if (!attempt.traceparent.empty()) status.Update(CheckTrace(attempt));
    status.Update(gatekeeper.CheckPublish(first.topic, grants_));
    status.Update(gatekeeper.CheckFit(first));
    while (status.ok() && count < publications.size() && publications[count].SameTopic(first) &&
           gatekeeper.Fits(publications[count]) && rate_limit_.Take()) {
      ++count;
    }
    groups.push_back({publications.first(count)});
    if (!status.ok()) groups.back().result = std::move(status);
  }

  Lease ticket = connection_.BeginOutstanding(share_of_frame);
  connection_.dispatcher().backplane().Publish(
      std::move(groups), identity_,
      [&connection = connection_, sequence, attempt = std::move(attempt),
       ticket = std::move(ticket),
       frame = std::move(frame)](std::span<const Backplane::Group> outcomes, Wakeups& wakeups) {
        AnswerAll(connection, attempt, outcomes, sequence, wakeups);
      });
}

}  // namespace hawser
