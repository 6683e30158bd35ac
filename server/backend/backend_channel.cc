#include "server/backend/backend_channel.h"

#include "base/status.h"
#include "base/units.h"
#include "proto/topic.h"

namespace hawser {
namespace {

constexpr size_t kMaxStateSize = 64 * kKiB;

absl::Status CheckSize(const char* what, const std::string& bytes, size_t limit) {
  if (bytes.size() <= limit) return absl::OkStatus();
  return Error(Code::kInvalidArgument, "its {} has {} bytes; the limit is {}", what, bytes.size(),
               limit);
}

}  // namespace

absl::Status BackendChannel::Joined() {
  const Time by = route_.backend->Deadline(deadline());
  HAWSER_RETURN_IF_ERROR(route_.describe(by));
  return Call(&Backend::Stub::Join, by).status();
}

// There is nobody to tell of a failure, which the backend's line has logged.
void BackendChannel::Left() { Call(&Backend::Stub::Leave, deadline()).IgnoreError(); }

absl::StatusOr<std::string> BackendChannel::Perform(const std::string& action,
                                                    std::string_view data) {
  v1::ChannelCall call;
  call.set_action(action);
  call.set_data(data.data(), data.size());
  return Call(&Backend::Stub::Perform, deadline(), std::move(call));
}

absl::StatusOr<std::string> BackendChannel::Call(Method method, Time by, v1::ChannelCall call) {
  call.set_channel(route_.channel);
  call.set_connection_id(connection_id());
  call.set_identity(identity());
  call.mutable_params()->insert(params().begin(), params().end());
  call.set_state(state_);
  const absl::StatusOr<v1::Effects> answer = route_.backend->Call(method, call, by);
  HAWSER_RETURN_IF_ERROR(answer.status());
  for (const v1::Effect& effect : answer->effects()) {
    if (const absl::Status status = Validate(effect); !status.ok())
      return route_.backend->Nonsense(status);
  }
  std::string reply;
  for (const v1::Effect& effect : answer->effects()) HAWSER_RETURN_IF_ERROR(Apply(effect, reply));
  return reply;
}

absl::Status BackendChannel::Validate(const v1::Effect& effect) const {
  switch (effect.kind_case()) {
    case v1::Effect::kReply:
      return CheckSize("reply", effect.reply(), route_.max_message_size);
    case v1::Effect::kTransmit:
      return CheckSize("transmission", effect.transmit(), route_.max_message_size);
    case v1::Effect::kStream:
      if (!v1::Presence_IsValid(effect.stream().presence()))
        return absl::InvalidArgumentError("unknown presence");
      return ValidateTopic(effect.stream().topic());
    case v1::Effect::kBroadcast:
      HAWSER_RETURN_IF_ERROR(ValidateTopic(effect.broadcast().topic()));
      return CheckSize("broadcast", effect.broadcast().data(), route_.max_message_size);
    case v1::Effect::kState:
      return CheckSize("state", effect.state(), kMaxStateSize);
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
    case v1::Effect::kStream:
      return StreamFrom(effect.stream().topic(), static_cast<Presence>(effect.stream().presence()));
    case v1::Effect::kBroadcast: {
      const v1::Publication& message = effect.broadcast();
      return Broadcast(message.topic(), message.data(),
                       {message.headers().begin(), message.headers().end()});
    }
    case v1::Effect::kReply:
      reply = effect.reply();
      break;
    case v1::Effect::kStopStreaming:
      StopStreaming(effect.stop_streaming());
      break;
    case v1::Effect::kState:
      state_ = effect.state();
      break;
    case v1::Effect::kDisconnect:
      Disconnect(effect.disconnect().reason(), effect.disconnect().reconnect());
      break;
    case v1::Effect::KIND_NOT_SET:
      break;
  }
  return absl::OkStatus();
}

}  // namespace hawser
