#include "server/channel/rails/streams.h"

#include <utility>

namespace hawser::rails {

Streams::Streams(const SharedParts& shared, const OwnParts& own,
                 std::shared_ptr<ReadyList> ready_list, Line& line, Sequence& sequence)
    : shared_(shared),
      own_(own),
      ready_list_(std::move(ready_list)),
      line_(line),
      sequence_(sequence),
      plain_(shared, own.admission, own.outbox, own.subscriber, own.account) {}

void Streams::Start(const v1::RailsEffect::Stream& spec) {
  Stop(spec.id());
  Stream& stream = by_id_.try_emplace(spec.id(), own_.account).first->second;
  // The listener keeps the identifier too, in JSON.
  absl::Status status = stream.charge.Resize(512 + 4 * spec.identifier().size());
  status.Update(line_.process().CheckSubscribe(spec.topic()));
  if (!status.ok()) return line_.Fail(Blame("stream_from", status));
  stream.topic = spec.topic();
  stream.identifier = spec.identifier();
  if (stream.identifier.empty()) {
    stream.listener = std::make_shared<Tap::Listener>(
        spec.id(), line_.process().names().Of(spec.channel(), "stream_from"));
  }
  if (resuming_ != nullptr) started_.push_back(spec.id());
  if (!PastOf(stream)) Open({{&stream, FromNow()}}, [](bool /*as_asked*/) {});
}

void Streams::Stop(uint64_t id) {
  if (const auto entry = by_id_.extract(id)) Remove(entry.mapped());
}

void Streams::StopAll() {
  while (!by_id_.empty()) Stop(by_id_.begin()->first);
}

void Streams::Remove(Stream& stream) {
  if (stream.holdings.empty()) return;
  if (stream.identifier.empty()) {
    tap_->subscriber().Remove(stream.holdings, stream.topic);
    stream.listener = nullptr;
    tap_->Prune(stream.topic);
  } else {
    own_.subscriber.Remove(stream.holdings, stream.topic);
    own_.outbox.Send(events::StreamChange{stream.identifier, stream.topic});
  }
}

std::optional<hawser::Start> Streams::PastOf(const Stream& stream) const {
  if (resuming_ == nullptr || stream.listener || stream.identifier != resuming_->identifier) {
    return std::nullopt;
  }
  const commands::Cable::History& history = *resuming_->history;
  const auto position = history.positions.find(stream.topic);
  if (position != history.positions.end()) return position->second;
  return history.since;
}

void Streams::Resume() {
  if (resuming_->verb == commands::Cable::Verb::kHistory) {
    for (const auto& [id, stream] : by_id_) {
      if (stream.identifier == resuming_->identifier) started_.push_back(id);
    }
  }
  std::vector<Opening> openings;
  bool any = resuming_->verb == commands::Cable::Verb::kHistory;
  bool all = true;
  for (const uint64_t id : std::exchange(started_, {})) {
    const auto found = by_id_.find(id);
    if (found == by_id_.end()) continue;
    any = true;
    // What a block makes of a message has no position, so the client cannot say what it has had.
    all &= found->second.listener == nullptr;
    if (const auto past = PastOf(found->second)) openings.push_back({&found->second, *past});
  }
  const std::string& identifier = std::exchange(resuming_, nullptr)->identifier;
  if (!any) return;  // The subscribe was rejected, or was a repeat.
  Open(std::move(openings), [this, all, identifier](bool as_asked) {
    own_.outbox.Send(events::Resumed{identifier, all && as_asked});
  });
}

void Streams::Open(std::vector<Opening> openings, absl::AnyInvocable<void(bool)> then) {
  if (!line_.heard()) return;
  const auto wait = std::make_shared<LogWait>();
  for (auto& [stream, start, fed] : openings) {
    Subscriptions& subscriptions = SubscriptionsFor(*stream);
    absl::StatusOr<Lease> lease =
        subscriptions.Feed(subscriptions.Reserve(stream->holdings, stream->topic, Presence::kNone),
                           stream->topic, start, MessageLog::InOutage::kFail, {wait, 0});
    if (!lease.ok()) return line_.Fail(Blame("stream_from", lease.status()));
    fed = *std::move(lease);
  }
  wait->Then([this, hold = sequence_.Hold(own_.agenda.Share(*this)), openings = std::move(openings),
              then = std::move(then)](const absl::Status& status) mutable {
    if (!status.ok()) return line_.Fail(Blame("stream_from", status));
    bool as_asked = true;
    for (const Opening& opening : std::exchange(openings, {})) as_asked &= Add(opening);
    then(as_asked);
  });
}

bool Streams::Add(const Opening& opening) {
  Stream& stream = *opening.stream;
  Remove(stream);  // A stream that flows cannot be rewound.
  const auto add = [&](const hawser::Start& start) {
    const auto confirm = [&](std::optional<Position> from, uint64_t head) -> std::optional<Event> {
      if (stream.listener != nullptr) {
        tap_->Listen(stream.topic, stream.listener, from.value_or(Position()));
        return std::nullopt;
      }
      if (!std::holds_alternative<FromNow>(start)) {
        return events::StreamChange{stream.identifier, stream.topic, from, head};
      }
      if (from) from->offset = head;  // Another subscription's replay may be under way.
      return events::StreamChange{stream.identifier, stream.topic, from};
    };
    return SubscriptionsFor(stream)
        .Add(stream.holdings, stream.topic, start, Presence::kNone, opening.fed, confirm)
        .ok();
  };
  if (add(opening.start)) return true;
  add(FromNow());  // Another subscription of this client has the topic.
  return false;
}

Subscriptions& Streams::SubscriptionsFor(const Stream& stream) {
  if (stream.listener == nullptr) return plain_;
  if (tap_ == nullptr) tap_ = std::make_unique<Tap>(shared_, own_, ready_list_, line_);
  return tap_->subscriptions();
}

}  // namespace hawser::rails
