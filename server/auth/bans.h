#ifndef HAWSER_SERVER_AUTH_BANS_H_
#define HAWSER_SERVER_AUTH_BANS_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/mutex.h"

namespace hawser {

// An operator's latest word on an identity. Of two, the greater stands, so brokers that hear of
// them in any order come to agree. Times are in Unix milliseconds.
struct Ban {
  auto operator<=>(const Ban& other) const = default;

  std::string identity;
  int64_t issued = 0;
  int64_t until = 0;  // Zero if it lifts a ban.
  // It is remembered for as long as the ban that it replaced could come back from another broker.
  int64_t kept_until = 0;
  std::string reason;
};

// The identities that this broker refuses. The core owns it, and any thread may call it.
class Bans {
 public:
  static constexpr size_t kMost = 10'000;

  // These two are for operators. Each returns what to tell the other brokers.
  absl::StatusOr<Ban> Impose(const std::string& identity, int64_t until, const std::string& reason)
      ABSL_LOCKS_EXCLUDED(mu_);
  absl::StatusOr<Ban> Lift(const std::string& identity) ABSL_LOCKS_EXCLUDED(mu_);
  // Takes what another broker has decided, unless a later word is here.
  void Merge(Ban ban) ABSL_LOCKS_EXCLUDED(mu_);

  // PERMISSION_DENIED, in words for the client, if that identity is banned now.
  absl::Status Check(std::string_view identity) const ABSL_LOCKS_EXCLUDED(mu_);
  // Changes whenever Check may have begun to fail for somebody. It starts at zero.
  uint64_t version() const { return version_; }

  // By identity. It includes bans that were lifted or have ended, while they are remembered.
  std::vector<Ban> List() const ABSL_LOCKS_EXCLUDED(mu_);

 private:
  Ban Replace(Ban ban, int64_t now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void Keep(Ban ban, int64_t now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  const Ban* InForce(std::string_view identity, int64_t now) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  std::atomic<uint64_t> version_ = 0;
  mutable Mutex mu_;
  std::map<std::string, Ban, std::less<>> bans_ ABSL_GUARDED_BY(mu_);
  size_t sweep_at_ ABSL_GUARDED_BY(mu_) = 0;  // The size at which old ones are next removed.
};

}  // namespace hawser

#endif  // HAWSER_SERVER_AUTH_BANS_H_
