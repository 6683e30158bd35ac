#include "server/dispatcher/admission.h"

#include <utility>

#include "base/status.h"
#include "base/text.h"
#include "server/budget/costs.h"

namespace hawser {

absl::Status Admission::Hold(const Handshake& handshake) {
  metadata_cost_ = CostOfMetadata(handshake);
  had_token_ = handshake.metadata.contains("authorization");
  if (gatekeeper_.needs_a_worker()) {
    original_ = std::make_unique<Handshake>(Handshake{.peer = handshake.peer,
                                                      .connection_id = handshake.connection_id,
                                                      .renewal = true,
                                                      .identity = handshake.identity});
  }
  if (gatekeeper_.has_connect_hook()) {
    original_->metadata = handshake.metadata;
    original_->metadata.erase("authorization");
  }
  return charge_.Resize(CostOf(handshake) + metadata_cost_);
}

std::optional<Ending> Admission::Decide(Handshake& handshake, absl::Status verdict, Time asked) {
  const Attempt attempt{kind_, arrived_, asked, handshake.traceparent()};
  const bool may_come_back = verdict.ok() || Gatekeeper::MayPass(verdict);
  if (!had_token_ && handshake.expires == Time::max()) original_.reset();
  if (verdict.ok()) verdict = Adopt(handshake);
  Record(attempt, handshake.identity, verdict);
  if (!verdict.ok()) return Ending{CloseReason::kRejected, verdict, may_come_back};
  identity_ = std::move(handshake.identity);
  admitted_ = true;
  return std::nullopt;
}

absl::Status Admission::Adopt(Handshake& handshake) {
  handshake.metadata.clear();
  const size_t kept = original_ ? sizeof(Handshake) + CostOfMetadata(*original_) : 0;
  HAWSER_RETURN_IF_ERROR(charge_.Resize(CostOf(handshake) + metadata_cost_ + kept));
  expires_ = handshake.expires;
  const MutexLock lock(mu_);
  grants_ = std::move(handshake.grants);
  return absl::OkStatus();
}

absl::StatusOr<Handshake> Admission::Reapply(const std::string& token) const {
  if (original_ == nullptr) {
    return absl::FailedPreconditionError(
        "there is nothing to renew: this connection was let in without a check of any token, and "
        "does not expire");
  }
  if (token.size() > kMaxTokenSize) return TokenTooLarge(token.size());
  Handshake handshake = *original_;
  if (!token.empty()) handshake.metadata.emplace("authorization", "Bearer " + token);
  return handshake;
}

absl::Status Admission::Renew(Handshake& handshake) {
  if (handshake.identity == identity_) return Adopt(handshake);
  return Error(Code::kPermissionDenied,
               "the new token is for {}, but this connection belongs to {}; open another",
               Quoted(handshake.identity), Quoted(identity_));
}

std::optional<Ending> Admission::Review(Time now) {
  const Bans& bans = gatekeeper_.bans();
  if (const uint64_t version = bans.version(); std::exchange(bans_seen_, version) != version) {
    if (absl::Status ban = bans.Check(identity_); !ban.ok()) return BanEnding(std::move(ban));
  }
  if (now < expires()) return std::nullopt;
  return Ending{CloseReason::kTokenExpired,
                absl::UnauthenticatedError("the token has expired; reconnect with a new one"),
                true};
}

bool Admission::TestGrants(absl::FunctionRef<bool(const Grants&)> test) const {
  const MutexLock lock(mu_);
  return test(grants_);
}

Ending Admission::Refuse(const absl::Status& why) {
  Record({kind_, arrived_, Clock::now()}, {}, why);
  return {CloseReason::kRejected, why, true};
}

void Admission::Record(const Attempt& attempt, std::string_view identity,
                       const absl::Status& status) {
  if (!recorded_.exchange(true)) outcomes_.Record(attempt, {id_, identity}, status);
}

}  // namespace hawser
