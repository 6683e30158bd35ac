#include "server/dispatcher/channel_caller.h"

#include "base/status.h"

namespace hawser {

ChannelCaller::ChannelCaller(const SharedParts& shared, const OwnParts& own,
                             Subscriptions& subscriptions)
    : registry_(shared.registry),
      outcomes_(shared.outcomes),
      outbox_(own.outbox),
      account_(own.account),
      admission_(own.admission),
      agenda_(own.agenda),
      subscriber_(own.subscriber),
      life_(own.life),
      subscriptions_(subscriptions) {}

absl::Status ChannelCaller::StartStream(StringSet& streams, const Stream& stream, Time deadline) {
  absl::StatusOr<Lease> lease = subscriptions_.Reserve(streams, stream.topic, stream.presence);
  HAWSER_RETURN_IF_ERROR(lease.status());
  // The handler goes on when this returns, and may read state that it counts on the stream to keep
  // current. So the feed must be ready by then, and its worker has to wait.
  const auto feed = [&](LogWait::Ticket ticket) {
    subscriptions_.Feed(stream.topic, stream.start, MessageLog::InOutage::kFail, std::move(ticket),
                        *lease);
  };
  if (subscriptions_.needs_feed()) HAWSER_RETURN_IF_ERROR(LogWait::Block(feed, deadline));

  const auto add = [&](const Start& start) {
    return subscriptions_.Add(
        streams, stream.topic, start, stream.presence, *lease,
        [&](std::optional<Position> from, uint64_t /*head*/) -> std::optional<Event> {
          return events::StreamChange{std::string(stream.handle), std::string(stream.topic), from};
        });
  };
  absl::Status status = add(stream.start);
  // A topic that already flows is not rewound: the StreamChange says where it is.
  return absl::IsFailedPrecondition(status) ? add(FromNow()) : status;
}

void ChannelCaller::Post(StepKind& kind, absl::AnyInvocable<void()> run) {
  agenda_.Post({&kind, 1}, [this, run = std::move(run)]() mutable {
    run();
    // A failed broadcast has no reply to go in, and must not end up in the next command's.
    agenda_.AfterLog([this](const absl::Status& status) {
      if (!status.ok()) outcomes_.CountError(status);
    });
  });
}

}  // namespace hawser
