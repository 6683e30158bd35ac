#include "server/channel/remote/backend_channel.h"

#include <algorithm>

#include "base/status.h"
#include "base/units.h"
#include "proto/topic.h"

namespace hawser {
namespace {

constexpr size_t kMaxStateSize = 64 * kKiB;
constexpr size_t kEffectOverhead = 192;  // What one takes when parsed, apart from its text.

absl::Status CheckSize(const char* what, size_t size, size_t limit) {
  if (size <= limit) return absl::OkStatus();
  return Error(Code::kInvalidArgument, "its {} has {} bytes; the limit is {}", what, size, limit);
}

size_t SizeOf(const v1::Publication& message) {
  size_t size = message.data().size();
  for (const auto& [name, value] : message.headers()) size += name.size() + value.size();
  return size;
}

// Topics are often made of what a client sent, so a bad one is refused as it is for a C++ channel.
absl::Status CheckTopic(const v1::Effect& effect) {
  if (effect.has_stream()) return ValidateTopic(effect.stream().topic());
  if (effect.has_broadcast()) return ValidateTopic(effect.broadcast().topic());
  return absl::OkStatus();
}

}  // namespace

absl::Status BackendChannel::Joined() {
  const Time by = route_.backend->Deadline(deadline());
  HAWSER_RETURN_IF_ERROR(route_.describe(by));
  return Call("Join", by).status();
}

// A backend may answer its probes and yet hang in Leave. Every connection that ends would then stay
// in memory until a worker had waited out its call, and so would a shutdown. So each run of
// timeouts has the calls that piled up meanwhile skipped.
void BackendChannel::Left() {
  if (Clock::now() < route_.skip_leaves_until.Get()) {
    return route_.backend->Warn(grpc::ABORTED, "Leave keeps timing out, so some calls are skipped");
  }
  // There is nobody to tell of a failure, which the backend has logged.
  if (!absl::IsDeadlineExceeded(Call("Leave", deadline()).status())) {
    route_.leave_timeouts.Set(0);
    route_.skip_leaves_until.Set(Time());
    return;
  }
  route_.leave_timeouts.Add();
  if (route_.leave_timeouts.Get() >= 3) {
    route_.skip_leaves_until.Set(Clock::now() + std::chrono::milliseconds(500));
  }
}

absl::StatusOr<std::string> BackendChannel::Perform(const std::string& action,
                                                    std::string_view data) {
  v1::ChannelCall call;
  call.set_action(action);
  call.set_data(data.data(), data.size());
  return Call("Perform", deadline(), std::move(call));
}

absl::StatusOr<std::string> BackendChannel::Call(std::string_view method, Time by,
                                                 v1::ChannelCall call) {
  call.set_channel(route_.channel);
  call.set_connection_id(connection_id());
  call.set_identity(identity());
  call.mutable_params()->insert(params().begin(), params().end());
  call.set_state(state_);
  call.set_traceparent(std::string(traceparent()));
  call.set_idempotency_key(std::string(idempotency_key()));
  v1::Effects answer;
  HAWSER_RETURN_IF_ERROR(route_.backend->Call(method, call, answer, {by, traceparent()}));
  size_t largest_state = state_.size();
  for (const v1::Effect& effect : answer.effects()) {
    if (effect.has_reject()) break;  // What follows it is ignored.
    HAWSER_RETURN_IF_ERROR(CheckTopic(effect));
    if (const absl::Status status = Validate(effect); !status.ok())
      return route_.backend->Nonsense(status);
    largest_state = std::max(largest_state, effect.state().size());
  }
  HAWSER_RETURN_IF_ERROR(Hold(largest_state));
  const size_t size = answer.ByteSizeLong() + kEffectOverhead * answer.effects_size();
  answer_ = std::make_unique<Answer>(Answer{std::move(answer), size});
  return ApplyRest(absl::OkStatus());
}

absl::StatusOr<std::string> BackendChannel::ApplyRest(absl::Status last) {
  while (last.ok() && answer_->next < answer_->effects.effects_size()) {
    const v1::Effect& effect = answer_->effects.effects(answer_->next++);
    if (!effect.has_stream()) {
      last = Apply(effect, answer_->reply);
      continue;
    }
    const absl::StatusOr<bool> parked = host_->StreamFromOrPark(
        effect.stream().topic(), static_cast<Presence>(effect.stream().presence()), answer_->size,
        std::bind_front(&BackendChannel::ApplyRest, this));
    if (parked.value_or(false)) return std::string();
    last = parked.status();
  }
  std::string reply = std::move(std::exchange(answer_, nullptr)->reply);
  Hold(state_.size()).IgnoreError();
  HAWSER_RETURN_IF_ERROR(last);
  return reply;
}

absl::Status BackendChannel::Validate(const v1::Effect& effect) const {
  switch (effect.kind_case()) {
    case v1::Effect::kReply:
      return CheckSize("reply", effect.reply().size(), route_.max_message_size);
    case v1::Effect::kTransmit:
      return CheckSize("transmission", effect.transmit().size(), route_.max_message_size);
    case v1::Effect::kStream:
      if (v1::Presence_IsValid(effect.stream().presence())) return absl::OkStatus();
      return absl::InvalidArgumentError("unknown presence");
    case v1::Effect::kBroadcast:
      HAWSER_RETURN_IF_ERROR(
          CheckSize("idempotency key", effect.broadcast().idempotency_key().size(), kMaxKeySize));
      return CheckSize("broadcast", SizeOf(effect.broadcast()), route_.max_message_size);
    case v1::Effect::kState:
      return CheckSize("state", effect.state().size(), kMaxStateSize);
    case v1::Effect::KIND_NOT_SET:
      return absl::InvalidArgumentError("an effect is empty, or of an unknown kind");
    default:
      return absl::OkStatus();
  }
}

absl::Status BackendChannel::Apply(const v1::Effect& effect, std::string& reply) {
  switch (effect.kind_case()) {
    case v1::Effect::kReject:
      return Rejection(effect.reject(), Code::kPermissionDenied);
    case v1::Effect::kTransmit:
      return Transmit(effect.transmit());
    case v1::Effect::kBroadcast: {
      const v1::Publication& message = effect.broadcast();
      return Broadcast(message.topic(), message.data(),
                       {message.headers().begin(), message.headers().end()},
                       message.idempotency_key());
    }
    case v1::Effect::kReply:
      reply = effect.reply();
      break;
    case v1::Effect::kStopStreaming:
      StopStreaming(effect.stop_streaming());
      break;
    case v1::Effect::kState:
      std::string(effect.state()).swap(state_);  // Assigning would keep a larger one's memory.
      break;
    case v1::Effect::kDisconnect:
      Disconnect(effect.disconnect().reason(), effect.disconnect().reconnect());
      break;
    case v1::Effect::kStream:  // It may park, so ApplyRest sees to it.
    case v1::Effect::KIND_NOT_SET:
      break;
  }
  return absl::OkStatus();
}

}  // namespace hawser
