#include "server/auth/bans.h"

#include <algorithm>
#include <utility>

#include "absl/time/time.h"
#include "base/clock.h"
#include "base/status.h"
#include "base/text.h"

namespace hawser {

absl::StatusOr<Ban> Bans::Impose(const std::string& identity, int64_t until,
                                 const std::string& reason) {
  const int64_t now = UnixMilliseconds();
  const MutexLock lock(mu_);
  const auto in_force = [&](const auto& entry) { return entry.second.until > now; };
  if (bans_.size() >= kMost && InForce(identity, now) == nullptr &&
      std::cmp_greater_equal(std::ranges::count_if(bans_, in_force), kMost)) {
    return Error(Code::kResourceExhausted, "{} identities are banned already; lift a ban first",
                 kMost);
  }
  return Replace({.identity = identity, .until = until, .reason = reason}, now);
}

absl::StatusOr<Ban> Bans::Lift(const std::string& identity) {
  const int64_t now = UnixMilliseconds();
  const MutexLock lock(mu_);
  if (InForce(identity, now) != nullptr) return Replace({.identity = identity}, now);
  return Error(Code::kNotFound, "{} is not banned", Quoted(identity));
}

Ban Bans::Replace(Ban ban, int64_t now) {
  const Ban& before = bans_[ban.identity];
  ban.issued = std::max(now, before.issued + 1);  // The other broker's clock may be ahead.
  ban.kept_until = std::max(ban.until, before.kept_until);
  Keep(ban, now);
  return ban;
}

void Bans::Merge(Ban ban) {
  const MutexLock lock(mu_);
  if (ban > bans_[ban.identity]) Keep(std::move(ban), UnixMilliseconds());
}

void Bans::Keep(Ban ban, int64_t now) {
  Ban& place = bans_[ban.identity];
  place = std::move(ban);
  ++version_;
  if (bans_.size() < sweep_at_) return;
  std::erase_if(bans_, [&](const auto& entry) { return entry.second.kept_until <= now; });
  sweep_at_ = 2 * bans_.size();
}

const Ban* Bans::InForce(std::string_view identity, int64_t now) const {
  const auto found = bans_.find(identity);
  return found != bans_.end() && found->second.until > now ? &found->second : nullptr;
}

absl::Status Bans::Check(std::string_view identity) const {
  if (version_ == 0) return absl::OkStatus();
  const MutexLock lock(mu_);
  const Ban* ban = InForce(identity, UnixMilliseconds());
  if (ban == nullptr) return absl::OkStatus();
  return Error(
      Code::kPermissionDenied, "this identity is banned until {}{}{}",
      absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromUnixMillis(ban->until), absl::UTCTimeZone()),
      ban->reason.empty() ? "" : ": ", ban->reason);
}

std::vector<Ban> Bans::List() const {
  const int64_t now = UnixMilliseconds();
  std::vector<Ban> list;
  const MutexLock lock(mu_);
  for (const auto& [identity, ban] : bans_) {
    if (ban.kept_until > now) list.push_back(ban);
  }
  return list;
}

}  // namespace hawser
