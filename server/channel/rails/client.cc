#include "server/channel/rails/client.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/synchronization/notification.h"
#include "base/text.h"

namespace hawser::rails {
namespace {

// A trip to Rails costs more than a quick action, so those go several at a time. These bound how
// long that keeps other clients waiting, and how many commands it takes out of the queue.
constexpr size_t kMostTogether = 16;
constexpr Duration kLongestTogether = std::chrono::milliseconds(25);

const commands::Cable& CableOf(const Frame::Part& part) {
  return *part.command->As<commands::Cable>();
}

}  // namespace

Client::Client(const SharedParts& shared, const OwnParts& own,
               std::shared_ptr<ReadyList> ready_list, std::shared_ptr<Process> process,
               v1::RailsCall::Open open)
    : outbox_(own.outbox),
      broadcaster_(shared.for_instances.broadcaster),
      line_(std::move(process), own, shared.outcomes),
      open_(std::make_unique<v1::RailsCall::Open>(std::move(open))),
      charge_(own.account),
      streams_(shared, own, std::move(ready_list), line_, sequence_),
      ticks_(line_, shared.timers, own.account) {}

Job::Step Client::StepOfAdmission() const {
  return line_.StepOf(line_.process().names().Of(Names::kConnection, "connect"));
}

absl::StatusOr<std::string> Client::Admit() {
  v1::RailsCall call;
  call.set_allocated_open(open_.release());
  const auto [status, errors, identity] = line_.Call(std::move(call));
  charge_.Force(sizeof(Client));
  // Rails closes the socket itself only for a client that it has refused on purpose.
  if (!status.ok()) {
    const bool on_purpose = !line_.open() && !line_.lost();
    return absl::Status(on_purpose ? Code::kUnauthenticated : Code::kUnavailable, status.message());
  }
  const std::string name = ToUtf8(identity);
  // With room for what a character that is cut in two becomes.
  return name.size() <= kMaxIdentitySize ? name : ToUtf8(name.substr(0, kMaxIdentitySize - 3));
}

Job::Step Client::StepOf(std::span<const Frame::Part> parts) const {
  Names& names = line_.process().names();
  const commands::Cable& first = CableOf(parts.front());
  StepKind* kind = names.Find(first);
  Job::Step step = line_.StepOf(kind != nullptr ? *kind : names.unknown());
  if (kind == nullptr || kind != last_kind_ || first.verb != commands::Cable::Verb::kMessage) {
    return step;
  }
  const size_t most =
      std::min({parts.size(), kMostTogether,
                static_cast<size_t>(kLongestTogether / std::max(last_pace_, Duration(1)))});
  for (; step.commands < most; ++step.commands) {
    const commands::Cable& next = CableOf(parts[step.commands]);
    if (next.verb != first.verb || next.action != first.action || next.channel != first.channel) {
      break;
    }
  }
  return step;
}

void Client::Run(std::span<const Frame::Part> parts, const Attempt& attempt) {
  const commands::Cable& first = CableOf(parts.front());
  Line::Answer answer = first.history == nullptr ? Ask(parts) : AskAndResume(parts);
  last_kind_ = attempt.kind;
  last_pace_ = (Clock::now() - attempt.started) / std::ssize(parts);
  if (absl::IsInternal(answer.status) && line_.process().names().Find(first) == nullptr) {
    answer.status = absl::InvalidArgumentError(answer.status.message());  // The client's mistake.
  }
  line_.Record(attempt, answer, parts.size());
}

Line::Answer Client::Ask(std::span<const Frame::Part> parts) {
  if (CableOf(parts.front()).verb == commands::Cable::Verb::kHistory) return {};
  v1::RailsCall call;
  for (const Frame::Part& part : parts) {
    const Bytes& text = CableOf(part).text;
    call.mutable_commands()->add_frames(text.data(), text.size());
  }
  return line_.Call(std::move(call));
}

Line::Answer Client::AskAndResume(std::span<const Frame::Part> parts) {
  sequence_.Add([&] { streams_.Expect(CableOf(parts.front())); });
  Line::Answer answer = Ask(parts);
  sequence_.Add([&] { streams_.Resume(); });
  absl::Notification resumed;
  sequence_.Add([&] { resumed.Notify(); });
  resumed.WaitForNotification();
  return answer;
}

void Client::Close() {
  sequence_.Add([this] { streams_.StopAll(); });
  if (open_ != nullptr || line_.lost()) return;
  StepKind& kind = line_.process().names().Of(Names::kConnection, "disconnect");
  line_.agenda().Post(line_.StepOf(kind), [this, &kind, arrived = Clock::now()] {
    v1::RailsCall call;
    call.set_close(true);
    line_.CallAndRecord(std::move(call), kind, arrived);
  });
}

void Client::Take(v1::RailsEffect effect) {
  sequence_.Add([this, effect = std::move(effect)]() mutable { Apply(effect); });
}

void Client::Apply(v1::RailsEffect& effect) {
  switch (effect.kind_case()) {
    case v1::RailsEffect::kTransmit:
      return Transmit(std::move(*effect.mutable_transmit()));
    case v1::RailsEffect::kStartStream:
      return streams_.Start(effect.start_stream());
    case v1::RailsEffect::kStopStream:
      return streams_.Stop(effect.stop_stream());
    case v1::RailsEffect::kStartTimer:
      return ticks_.Start(effect.start_timer());
    case v1::RailsEffect::kStopTimer:
      return ticks_.Stop(effect.stop_timer());
    case v1::RailsEffect::kBroadcast:
      return Broadcast(effect.broadcast());
    case v1::RailsEffect::kDisconnect:
      return line_.Disconnect();
    case v1::RailsEffect::kDone:
      return line_.OnDone(effect.done());
    case v1::RailsEffect::KIND_NOT_SET:
      return;
  }
}

void Client::Transmit(std::string frame) {
  if (!IsUtf8(frame))
    return line_.Fail(absl::InternalError("Rails sent a frame that is not UTF-8"));
  // After a stream has failed to start, its subscription must not be confirmed.
  if (line_.heard()) outbox_.Send(events::Transmission{.data = std::move(frame)});
}

void Client::Broadcast(const v1::RailsEffect::Broadcast& broadcast) {
  const Process& process = line_.process();
  absl::Status refusal = process.CheckPublish(broadcast.topic());
  if (refusal.ok()) {
    refusal = broadcaster_.Broadcast(broadcast.topic(), broadcast.data(), {}, /*key=*/"",
                                     {process.identity(), line_.id()}, [&]() -> MessageLog::Done {
                                       return std::bind_front(&Line::OnBroadcast,
                                                              line_.agenda().Share(line_));
                                     });
  }
  if (!refusal.ok()) line_.OnBroadcast(refusal);
}

}  // namespace hawser::rails
