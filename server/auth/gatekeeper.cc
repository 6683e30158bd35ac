#include "server/auth/gatekeeper.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "proto/topic.h"
#include "server/channel/guarded.h"

namespace hawser {
namespace {

constexpr size_t kMaxIdentitySize = 255;

}  // namespace

Gatekeeper::Gatekeeper(const LiveOptions& options, Policy policy)
    : options_(options),
      policy_(std::move(policy)),
      open_(!policy_.authenticator && !policy_.connect_hook && !policy_.has_channels) {}

absl::Status Gatekeeper::Admit(Handshake& handshake) const {
  Grants& grants = handshake.grants;
  if (policy_.authenticator) {
    absl::StatusOr<Claims> claims =
        policy_.authenticator->Authenticate(handshake.metadata_value("authorization"));
    HAWSER_RETURN_IF_ERROR(claims.status());
    if (!claims->subject.empty()) handshake.identity = claims->subject;
    grants = {std::move(claims->publish), std::move(claims->subscribe),
              std::move(claims->channels)};
    constexpr double kCentury = 3e9;  // Later than this would overflow.
    handshake.expires =
        Clock::now() + FromSeconds(std::min(claims->expires - UnixSeconds(), kCentury));
  }
  if (policy_.connect_hook) {
    HAWSER_RETURN_IF_ERROR(
        Guarded("broker", "connect", [&] { return policy_.connect_hook(handshake); }));
  }
  if (handshake.identity.size() > kMaxIdentitySize || !IsUtf8(handshake.identity)) {
    return absl::InvalidArgumentError("an identity must be at most 255 bytes of UTF-8");
  }
  for (const std::vector<std::string>* granted : {&grants.publish, &grants.subscribe}) {
    for (const std::string& pattern : *granted) HAWSER_RETURN_IF_ERROR(ValidatePattern(pattern));
  }
  return absl::OkStatus();
}

absl::Status Gatekeeper::AdmitOperator(const Handshake& handshake) const {
  if (!policy_.authenticator) return absl::OkStatus();
  const absl::StatusOr<Claims> claims =
      policy_.authenticator->Authenticate(handshake.metadata_value("authorization"));
  if (!claims.ok() || claims->admin) return claims.status();
  return absl::PermissionDeniedError("the token lacks the claim `admin`");
}

absl::Status Gatekeeper::CheckGrant(const std::vector<std::string>& granted,
                                    std::string_view pattern, const char* verb) const {
  if (open_ || Grants::Allow(granted, pattern) || Grants::Allow(options_->allow_topics, pattern)) {
    return absl::OkStatus();
  }
  return Error(Code::kPermissionDenied,
               "{} to {} is not granted by a token, the connect hook or --allow-topics", verb,
               Quoted(pattern));
}

absl::Status Gatekeeper::CheckPublish(std::string_view topic, const Grants& grants) const {
  HAWSER_RETURN_IF_ERROR(ValidateTopic(topic));
  return CheckGrant(grants.publish, topic, "publishing");
}

absl::Status Gatekeeper::CheckSubscribe(std::string_view pattern, const Grants& grants) const {
  HAWSER_RETURN_IF_ERROR(ValidatePattern(pattern));
  return CheckGrant(grants.subscribe, pattern, "subscribing");
}

absl::Status Gatekeeper::CheckJoin(std::string_view channel, const Grants& grants) {
  const auto allows = [&](const std::string& granted) {
    return granted == "*" || granted == channel;
  };
  if (std::any_of(grants.channels.begin(), grants.channels.end(), allows)) return absl::OkStatus();
  return Error(Code::kPermissionDenied,
               "joining channel {} is not granted by the token's claim `channels`",
               Quoted(channel));
}

}  // namespace hawser
