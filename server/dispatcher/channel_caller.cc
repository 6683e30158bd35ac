#include "server/dispatcher/channel_caller.h"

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

absl::StatusOr<Lease> ChannelCaller::PrepareStream(const StringSet& streams, const Stream& stream,
                                                   LogWait::Ticket ticket) {
  return subscriptions_.Feed(subscriptions_.Reserve(streams, stream.topic, stream.presence),
                             stream.topic, stream.start, MessageLog::InOutage::kFail,
                             std::move(ticket));
}

absl::Status ChannelCaller::StartStream(StringSet& streams, const Stream& stream, Lease prepared) {
  const auto add = [&](const Start& start) {
    return subscriptions_.Add(
        streams, stream.topic, start, stream.presence, prepared,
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
