#include "server/auth/gatekeeper.h"

#include <algorithm>
#include <utility>

#include "absl/synchronization/notification.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/topic.h"
#include "server/auth/personal.h"
#include "server/channel/guarded.h"

namespace hawser {
namespace {

void Adopt(Claims claims, Handshake& handshake) {
  if (!claims.subject.empty()) handshake.identity = std::move(claims.subject);
  handshake.grants = {std::move(claims.publish), std::move(claims.subscribe),
                      std::move(claims.channels), claims.admin};
  handshake.expires = TimeOfUnixSeconds(claims.expires);
}

std::vector<std::string> PersonalizeAll(const std::vector<std::string>& grants,
                                        std::string_view identity) {
  std::vector<std::string> patterns;
  for (const std::string& grant : grants) {
    if (auto pattern = Personalize(grant, identity)) patterns.push_back(*std::move(pattern));
  }
  return patterns;
}

}  // namespace

Gatekeeper::Gatekeeper(const LiveOptions& options, const Bans& bans, Policy policy)
    : options_(options),
      bans_(bans),
      policy_(std::move(policy)),
      open_(!policy_.authenticator && !policy_.connect_hook && !policy_.has_channels) {}

std::optional<absl::Status> Gatekeeper::Admit(Applicant& applicant, Suspend suspend) const {
  Handshake& handshake = applicant.handshake;
  if (const auto& authenticator = policy_.authenticator) {
    absl::StatusOr<Claims> claims =
        authenticator->Authenticate(handshake.metadata_value("authorization"));
    if (!claims.ok()) {
      const bool waits = !std::exchange(applicant.has_waited, true) &&
                         authenticator->AwaitKey(claims.status(), suspend);
      return waits ? std::nullopt : std::optional(claims.status());
    }
    Adopt(*std::move(claims), handshake);
  }
  return Vet(handshake);
}

absl::Status Gatekeeper::Vet(Handshake& handshake) const {
  // Before the hook, to spare the application, and again for the identity that it has given.
  HAWSER_RETURN_IF_ERROR(bans_.Check(handshake.identity));
  Grants& grants = handshake.grants;
  if (policy_.connect_hook) {
    const bool admin = grants.admin;
    HAWSER_RETURN_IF_ERROR(
        Guarded("broker", "connect", [&] { return policy_.connect_hook(handshake); }));
    grants.admin = admin;
    HAWSER_RETURN_IF_ERROR(bans_.Check(handshake.identity));
    if (handshake.expires <= Clock::now()) {
      return absl::UnauthenticatedError("the client's credentials have expired");
    }
  }
  if (handshake.identity.size() > kMaxIdentitySize || !IsUtf8(handshake.identity)) {
    return absl::InvalidArgumentError("an identity must be at most 255 bytes of UTF-8");
  }
  for (std::vector<std::string>* granted : {&grants.publish, &grants.subscribe}) {
    for (const std::string& grant : *granted) HAWSER_RETURN_IF_ERROR(ValidateGrant(grant));
    *granted = PersonalizeAll(*granted, handshake.identity);
  }
  return absl::OkStatus();
}

bool Gatekeeper::MayPass(const absl::Status& refusal) {
  return absl::IsUnavailable(refusal) || Authenticator::LacksKey(refusal);
}

absl::StatusOr<Claims> Gatekeeper::AwaitClaims(const Handshake& handshake) const {
  const std::string authorization = handshake.metadata_value("authorization");
  absl::StatusOr<Claims> claims = policy_.authenticator->Authenticate(authorization);
  absl::Notification fetched;
  if (policy_.authenticator->AwaitKey(claims.status(), [&] { return [&] { fetched.Notify(); }; })) {
    fetched.WaitForNotification();
    claims = policy_.authenticator->Authenticate(authorization);
  }
  return claims;
}

absl::Status Gatekeeper::AdmitWorker(Handshake& handshake) const {
  if (!needs_a_token()) {
    handshake.grants = {.publish = {">"}, .subscribe = {">"}};
    return absl::OkStatus();
  }
  absl::StatusOr<Claims> claims = AwaitClaims(handshake);
  HAWSER_RETURN_IF_ERROR(claims.status());
  if (!claims->worker) {
    return absl::PermissionDeniedError(
        "the token is not granted `worker`; make one with `hawser token --worker`, or for an "
        "identity provider's tokens use --grant");
  }
  Adopt(*std::move(claims), handshake);
  return bans_.Check(handshake.identity);
}

absl::Status Gatekeeper::AdmitOperator(const Handshake& handshake) const {
  if (!needs_a_token()) return absl::OkStatus();
  const absl::StatusOr<Claims> claims = AwaitClaims(handshake);
  HAWSER_RETURN_IF_ERROR(claims.status());
  if (claims->admin) return bans_.Check(claims->subject);
  return absl::PermissionDeniedError(
      "the token is not granted `admin`, by its own claim or by --grant");
}

std::vector<std::string> Gatekeeper::CommonGrants(std::string_view identity) const {
  return PersonalizeAll(options_->allow_topics, identity);
}

absl::Status Gatekeeper::CheckGrant(const std::vector<std::string>& granted,
                                    std::string_view identity, std::string_view pattern,
                                    const char* verb) const {
  const std::vector<std::string>& common = options_->allow_topics;
  const auto covers = [&](const std::string& grant) {
    if (!IsPersonal(grant)) return Covers(grant, pattern);
    const std::optional<std::string> own = Personalize(grant, identity);
    return own && Covers(*own, pattern);
  };
  if ((open_ && std::ranges::none_of(common, IsPersonal)) || Grants::Allow(granted, pattern) ||
      std::ranges::any_of(common, covers)) {
    return absl::OkStatus();
  }
  return Error(Code::kPermissionDenied,
               "{} to {} is not granted by a token, the connect hook or --allow-topics", verb,
               Quoted(pattern));
}

absl::Status Gatekeeper::CheckPublish(std::string_view topic, const Grants& grants,
                                      std::string_view identity) const {
  HAWSER_RETURN_IF_ERROR(ValidateTopic(topic));
  return CheckGrant(grants.publish, identity, topic, "publishing");
}

absl::Status Gatekeeper::CheckSubscribe(std::string_view pattern, const Grants& grants,
                                        std::string_view identity) const {
  HAWSER_RETURN_IF_ERROR(ValidatePattern(pattern));
  return CheckGrant(grants.subscribe, identity, pattern, "subscribing");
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
