#ifndef HAWSER_SERVER_AUTH_GATEKEEPER_H_
#define HAWSER_SERVER_AUTH_GATEKEEPER_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "server/auth/authenticator.h"
#include "server/auth/bans.h"
#include "server/channel/handshake.h"
#include "server/live_options.h"

namespace hawser {

inline constexpr size_t kMaxIdentitySize = 255;

// A client that wants in, for as long as that is being decided.
struct Applicant {
  Handshake handshake;
  bool has_waited = false;  // For the provider's keys, which it may do once.
};

// Decides who gets in, and which topics and channels they may use. Any thread may call it.
class Gatekeeper {
 public:
  struct Policy {
    std::optional<Authenticator> authenticator;
    ConnectHook connect_hook;
    bool has_channels = false;  // Of the application's.
  };

  Gatekeeper(const LiveOptions& options, const Bans& bans, Policy policy);

  bool has_connect_hook() const { return policy_.connect_hook != nullptr; }
  bool needs_a_token() const { return policy_.authenticator.has_value(); }
  // True if Admit may take time, and so must not run on an I/O thread.
  bool needs_a_worker() const { return has_connect_hook() || needs_a_token(); }
  const Bans& bans() const { return bans_; }

  // Checks the token, runs the connect hook, and fills in the identity and the grants. If the
  // token's key must first be fetched, it suspends the caller and returns nothing. The caller then
  // asks again.
  std::optional<absl::Status> Admit(Applicant& applicant, Suspend suspend) const;
  // True of a refusal that the same client might not get a little later.
  static bool MayPass(const absl::Status& refusal);

  // For the admin service, which goes by the token alone. It blocks while a key is fetched.
  absl::Status AdmitOperator(const Handshake& handshake) const;
  // Likewise for a Rails process. It fills in the identity, the grants and the expiry.
  absl::Status AdmitWorker(Handshake& handshake) const;

  // --allow-topics, as it is now, adds to the grants.
  absl::Status CheckPublish(std::string_view topic, const Grants& grants,
                            std::string_view identity) const;
  absl::Status CheckSubscribe(std::string_view pattern, const Grants& grants,
                              std::string_view identity) const;
  static absl::Status CheckJoin(std::string_view channel, const Grants& grants);
  // What --allow-topics gives that identity.
  std::vector<std::string> CommonGrants(std::string_view identity) const;

 private:
  // Blocks while a key is fetched. REQUIRES: needs_a_token().
  absl::StatusOr<Claims> AwaitClaims(const Handshake& handshake) const;
  // All that follows the token.
  absl::Status Vet(Handshake& handshake) const;
  absl::Status CheckGrant(const std::vector<std::string>& granted, std::string_view identity,
                          std::string_view pattern, const char* verb) const;

  const LiveOptions& options_;
  const Bans& bans_;
  const Policy policy_;
  // Every client that gets in may use every topic, unless --allow-topics makes some personal.
  const bool open_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_AUTH_GATEKEEPER_H_
