#ifndef HAWSER_SERVER_AUTH_GATEKEEPER_H_
#define HAWSER_SERVER_AUTH_GATEKEEPER_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "server/auth/authenticator.h"
#include "server/channel/handshake.h"
#include "server/live_options.h"

namespace hawser {

// Decides who gets in, and which topics and channels they may use. Any thread may call it.
class Gatekeeper {
 public:
  struct Policy {
    std::optional<Authenticator> authenticator;
    ConnectHook connect_hook;
    bool has_channels = false;  // Of the application's.
  };

  Gatekeeper(const LiveOptions& options, Policy policy);

  bool has_connect_hook() const { return policy_.connect_hook != nullptr; }
  // True if Admit may take time, and so must not run on an I/O thread.
  bool needs_a_worker() const { return has_connect_hook() || policy_.authenticator; }

  // Checks the token, runs the connect hook, and fills in the identity and the grants.
  absl::Status Admit(Handshake& handshake) const;

  // For the admin service, which goes by the token alone.
  absl::Status AdmitOperator(const Handshake& handshake) const;

  // --allow-topics, as it is now, adds to the grants.
  absl::Status CheckPublish(std::string_view topic, const Grants& grants) const;
  absl::Status CheckSubscribe(std::string_view pattern, const Grants& grants) const;
  static absl::Status CheckJoin(std::string_view channel, const Grants& grants);

 private:
  absl::Status CheckGrant(const std::vector<std::string>& granted, std::string_view pattern,
                          const char* verb) const;

  const LiveOptions& options_;
  const Policy policy_;
  const bool open_;  // Every client that gets in may use every topic.
};

}  // namespace hawser

#endif  // HAWSER_SERVER_AUTH_GATEKEEPER_H_
