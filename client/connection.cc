#include "client/connection.h"

#include <algorithm>
#include <chrono>
#include <random>
#include <utility>

#include "base/status.h"
#include "base/units.h"

namespace hawser::client {
namespace {

// Added to twice the heartbeat interval, for the delays that do not shrink with it.
constexpr Duration kHeartbeatSlack = std::chrono::seconds(1);
// A stream that ends sooner than this after its welcome does not reset the backoff.
constexpr Duration kStableAfter = std::chrono::seconds(1);

absl::Status ClosedError() { return absl::CancelledError("the client is closed"); }

std::string RandomPublisher() {
  std::random_device random;
  std::string name(16, '\0');
  std::ranges::generate(name, [&] { return static_cast<char>(random()); });
  return name;
}

}  // namespace

Connection::Connection(Options options)
    : options_(std::move(options)),
      commands_(loop_, options_.max_unanswered_bytes),
      decoder_([this](const Message& message) { router_.Deliver(message); },
               [this](const v1::Event& event) { OnEvent(event); }),
      backoff_(options_.min_backoff, options_.max_backoff),
      publisher_(RandomPublisher()) {}

absl::Status Connection::Open() {
  std::future<absl::Status> opened = opened_.get_future();
  thread_ = std::thread([this] { Run(); });
  return opened.get();
}

void Connection::Close() {
  commands_.Refuse(ClosedError());
  Time unset = Time::max();
  close_deadline_.compare_exchange_strong(unset, Clock::now() + options_.close_timeout);
  loop_.Wake();
  if (loop_.IsCurrentThread()) {
    closed_by_callback_ = true;
  } else {
    std::call_once(joined_, [this] { thread_.join(); });
  }
}

absl::Status Connection::Call(std::function<void()> task) {
  return loop_.Call(std::move(task)) ? absl::OkStatus() : commands_.refusal();
}

void Connection::Run() {
  loop_.AdoptCurrentThread();
  Ending ending = RunAttempt();
  if (!state_) {
    opened_.set_value(Error(ending.cause.code(), "cannot connect to {}: {}",
                            options_.endpoint.address, MessageOf(ending.cause)));
  }
  while (state_ && ending.reconnect && !closing()) {
    last_failure_ = ending.cause;
    if (state_ == State::kConnected) {
      offline_since_ = Clock::now();
      SetState(State::kReconnecting, ending.cause);
    }
    Pause(backoff_.Next());
    if (!closing()) ending = RunAttempt();
  }
  Shutdown(ending.cause);
}

Connection::Ending Connection::RunAttempt() {
  const absl::StatusOr<CallSetup> setup = Dial(options_.endpoint);
  if (!setup.ok()) return {.cause = setup.status(), .reconnect = true};
  attempt_.emplace(Attempt{.stream = std::make_unique<Stream>(
                               *setup, loop_, [this](std::string_view frame) { OnFrame(frame); }),
                           .pipeline = Pipeline(commands_),
                           .patience = options_.connect_timeout});
  Stream& stream = *attempt_->stream;
  while (!stream.outcome()) {
    const Time now = Clock::now();
    const Time silence_deadline = attempt_->last_heard + attempt_->patience;
    if (now >= close_deadline_.load() || (closing() && !attempt_->welcomed)) {
      stream.Cancel(ClosedError());
    } else if (now >= silence_deadline) {
      stream.Cancel(Error(Code::kUnavailable, "no word from the broker for {}",
                          FormatSeconds(ToSeconds(attempt_->patience))));
    } else {
      const Time retry = attempt_->welcomed ? restore_timer_.next() : Time::max();
      if (now >= retry) Restore();
      if (now >= attempt_->renewal.next()) Renew();
      Send();
      Poll(std::min({silence_deadline, retry, attempt_->renewal.next(), close_deadline_.load()}));
    }
  }
  return Conclude();
}

void Connection::Restore() {
  restore_timer_.Sent();
  // A topic can be resumed only while it does not flow yet, so patterns must come last.
  attempt_->pipeline.AddRestores(subscriptions_.RestoreTopics());
  attempt_->pipeline.AddRestores(channels_.Restore());
  attempt_->pipeline.AddRestores(subscriptions_.RestorePatterns());
}

void Connection::Renew() {
  attempt_->renewal.Started();
  const Time asked = Clock::now();
  const absl::StatusOr<std::string> token = TokenOf(options_.endpoint);
  attempt_->last_heard += Clock::now() - asked;  // That was not the broker's silence.
  if (!token.ok()) return attempt_->renewal.Schedule();
  Request request{.done = [this](const absl::Status& status, const v1::Reply& /*reply*/) {
    if (!status.ok()) attempt_->renewal.Schedule();
  }};
  request.command.mutable_authenticate()->set_token(*token);
  attempt_->pipeline.AddRestores({std::move(request)});
}

void Connection::Send() {
  Stream& stream = *attempt_->stream;
  if (!attempt_->welcomed || attempt_->goodbye || !stream.writable()) return;
  const bool queue_is_final = closing();  // Read first: until then, more can be pushed.
  if (const std::optional<std::string_view> frame = attempt_->pipeline.NextFrame()) {
    stream.Write(*frame);
  } else if (queue_is_final) {
    stream.HalfClose();
  }
}

Connection::Ending Connection::Conclude() {
  const absl::Status& status = *attempt_->stream->outcome();
  Ending ending = {
      .cause = status.ok() ? absl::UnavailableError("the broker ended the stream") : status,
      .reconnect = !absl::IsUnauthenticated(status) && !absl::IsPermissionDenied(status)};
  std::optional<uint64_t> last_sequence;
  if (const auto& goodbye = attempt_->goodbye) {
    ending = {absl::Status(ending.cause.code(), goodbye->reason()), goodbye->reconnect()};
    last_sequence = goodbye->last_sequence();
  }
  if (attempt_->welcomed && Clock::now() - *attempt_->welcomed > kStableAfter) backoff_.Reset();
  attempt_->pipeline.Abandon(ending.cause, last_sequence);
  ended_streams_.push_back(std::move(attempt_->stream));
  attempt_.reset();
  return ending;
}

void Connection::Pause(Duration pause) {
  const Time deadline = Clock::now() + pause;
  while (!closing() && Clock::now() < deadline) Poll(deadline);
}

void Connection::Poll(Time deadline) {
  std::erase_if(ended_streams_, [](const auto& stream) { return stream->idle(); });
  router_.Trim();
  if (const std::optional<Time> oldest =
          state_ == State::kReconnecting ? commands_.oldest() : std::nullopt) {
    const Time now = Clock::now();
    const Time expiry = std::max(*oldest, offline_since_) + options_.offline_timeout;
    if (expiry <= now) {
      commands_.FailUnsent(
          Error(Code::kUnavailable, "not sent: no connection to {} for {} ({})",
                options_.endpoint.address, FormatSeconds(ToSeconds(now - offline_since_)),
                MessageOf(last_failure_)),
          now - options_.offline_timeout);
    }
    deadline = std::min(deadline, expiry);
  }
  loop_.RunOnce(deadline);
}

void Connection::Shutdown(const absl::Status& cause) {
  const bool by_user = closing();
  commands_.Refuse(Error(cause.code(), "the connection has ended for good: {}", MessageOf(cause)));
  commands_.FailUnsent(Error(Code::kUnavailable, "not sent: {}", MessageOf(commands_.refusal())));
  if (!by_user) {
    subscriptions_.EndAll(cause);
    channels_.EndAll(cause);
  }
  if (state_) SetState(State::kClosed, by_user ? absl::OkStatus() : cause);
  for (const auto& stream : ended_streams_) {
    while (!stream->idle()) loop_.RunOnce(Time::max());
  }
  ended_streams_.clear();
  loop_.Stop();
}

void Connection::OnFrame(std::string_view frame) {
  if (!decoder_.Decode(frame)) {
    attempt_->stream->Cancel(absl::InternalError("the broker sent a malformed frame"));
  }
  attempt_->pipeline.Report();
  if (options_.on_frame_end) options_.on_frame_end();
  // Taken last, so that time spent in the user's callbacks is not held against the broker.
  attempt_->last_heard = Clock::now();
}

void Connection::OnEvent(const v1::Event& event) {
  switch (event.kind_case()) {
    case v1::Event::kReply:
      if (!attempt_->pipeline.Answer(event.reply())) {
        attempt_->stream->Cancel(absl::InternalError("the broker sent a reply out of turn"));
      }
      break;
    case v1::Event::kWelcome:
      if (!attempt_->welcomed && !closed_by_callback_) OnWelcome(event.welcome());
      break;
    case v1::Event::kGap:
      if (event.gap().has_position()) {
        router_.Skip(event.gap().topic(), FromProto(event.gap().position()));
      } else {
        subscriptions_.OnGap(event.gap().topic());
      }
      break;
    case v1::Event::kCursor:
      subscriptions_.OnCursor(event.cursor());
      break;
    case v1::Event::kCaughtUp:
      subscriptions_.OnCaughtUp(event.caught_up().pattern());
      break;
    case v1::Event::kTransmission:
      channels_.OnTransmission(event.transmission());
      break;
    case v1::Event::kStreamChange:
      channels_.OnStreamChange(event.stream_change());
      break;
    case v1::Event::kPresence:
      OnPresence(event.presence());
      break;
    case v1::Event::kAuthenticated:
      attempt_->renewal.ExpiresIn(event.authenticated().expires_in_ms());
      break;
    case v1::Event::kRevoked:
      OnRevoked(event.revoked());
      break;
    case v1::Event::kGoodbye:
      attempt_->goodbye = event.goodbye();
      break;
    default:  // A kind from a newer broker.
      break;
  }
}

void Connection::OnPresence(const v1::PresenceChange& part) {
  v1::PresenceChange& whole = attempt_->presence[part.topic()];
  whole.MergeFrom(part);
  if (part.more()) return;
  router_.Tell({whole.topic(),
                whole.snapshot(),
                {whole.joined().begin(), whole.joined().end()},
                {whole.left().begin(), whole.left().end()}});
  attempt_->presence.erase(part.topic());
}

void Connection::OnRevoked(const v1::Revoked& revoked) {
  const absl::Status cause = absl::PermissionDeniedError(revoked.error().message());
  revoked.has_topic() ? subscriptions_.OnRevoked(revoked.topic(), cause)
                      : channels_.OnRevoked(revoked.handle(), cause);
}

void Connection::OnWelcome(const v1::Welcome& welcome) {
  if (welcome.log_id() != 0) attempt_->pipeline.Number(publisher_, ++streams_, welcome.unix_ms());
  if (welcome.log_id() != log_id_ || welcome.identity() != identity_) commands_.DoomDoubtful();
  log_id_ = welcome.log_id();
  identity_ = welcome.identity();
  commands_.FailDoomed();

  attempt_->welcomed = Clock::now();
  if (CanRenew(options_.endpoint)) attempt_->renewal.ExpiresIn(welcome.expires_in_ms());
  attempt_->patience =
      2 * std::chrono::milliseconds(welcome.heartbeat_interval_ms()) + kHeartbeatSlack;
  commands_.SetLimits({.message_size = welcome.max_message_size(),
                       .frame_size = welcome.max_frame_size(),
                       .frame_commands = welcome.max_frame_commands()});

  subscriptions_.Lose();
  channels_.Lose();
  restore_timer_.Progressed();
  Restore();

  const bool first = !state_;
  SetState(State::kConnected, absl::OkStatus());
  // Whoever has just heard of a failure may want nothing sent after it.
  if (closed_by_callback_) attempt_->welcomed.reset();
  if (first) opened_.set_value(absl::OkStatus());
}

void Connection::SetState(State state, const absl::Status& cause) {
  state_ = state;
  if (options_.on_state) options_.on_state(state, cause);
}

}  // namespace hawser::client
