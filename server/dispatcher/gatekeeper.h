#ifndef HAWSER_SERVER_DISPATCHER_GATEKEEPER_H_
#define HAWSER_SERVER_DISPATCHER_GATEKEEPER_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "server/auth/authenticator.h"
#include "server/channel/handshake.h"
#include "server/dispatcher/catalog.h"
#include "server/hub/run.h"
#include "server/live_options.h"

namespace hawser {

// Who gets in, and what they may send. Any thread may call it.
class Gatekeeper {
 public:
  struct Policy {
    std::optional<Authenticator> authenticator;
    ConnectHook connect_hook;
    bool has_channels = false;  // Of the application's.
  };

  Gatekeeper(const LiveOptions& options, Policy policy, Catalog& catalog);

  // The account that Admit must run under on a worker, or null if it has nothing slow to do.
  Action* admission() const { return admission_; }
  // The account that an admission's outcome goes to, even then.
  Action& door() const { return door_; }

  // Checks the token, runs the connect hook, and fills in the identity and the grants.
  absl::Status Admit(Handshake& handshake) const;

  // For the admin service, which knows tokens alone.
  absl::Status AdmitOperator(const Handshake& handshake) const;

  // --allow-topics, as it is now, adds to the grants.
  absl::Status CheckPublish(std::string_view topic, const Grants& grants) const;
  absl::Status CheckSubscribe(std::string_view pattern, const Grants& grants) const;
  static absl::Status CheckJoin(std::string_view channel, const Grants& grants);

  bool Fits(const Publication& publication) const {
    const Options& options = *options_;
    return publication.size <= options.max_message_size &&
           publication.header_count <= static_cast<uint32_t>(options.max_headers);
  }
  // Says why it does not.
  absl::Status CheckFit(const Publication& publication) const;
  absl::Status CheckSize(size_t size) const;

 private:
  absl::Status CheckGrant(const std::vector<std::string>& granted, std::string_view pattern,
                          const char* verb) const;

  const LiveOptions& options_;
  const Policy policy_;
  const bool open_;  // Every client that gets in may use every topic.
  Action& door_;
  Action* const admission_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_GATEKEEPER_H_
