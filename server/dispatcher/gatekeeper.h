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
#include "server/options.h"

namespace hawser {

// Who gets in, and what they may send. It never changes, so any thread may call it.
class Gatekeeper {
 public:
  struct Policy {
    std::optional<Authenticator> authenticator;
    ConnectHook connect_hook;
    bool has_channels = false;  // Of the application's.
  };

  Gatekeeper(const Options& options, Policy policy, Catalog& catalog);

  // The account that Admit must run under on a worker, or null if it has nothing slow to do.
  Action* admission() const { return admission_; }

  // Checks the token, runs the connect hook, and fills in the identity and the grants.
  absl::Status Admit(Handshake& handshake) const;

  // For the admin service, which knows tokens alone.
  absl::Status AdmitOperator(const Handshake& handshake) const;

  static absl::Status CheckPublish(std::string_view topic, const Grants& grants);
  static absl::Status CheckSubscribe(std::string_view pattern, const Grants& grants);
  static absl::Status CheckJoin(std::string_view channel, const Grants& grants);

  bool Fits(const Publication& publication) const {
    return publication.size <= options_.max_message_size &&
           publication.header_count <= static_cast<uint32_t>(options_.max_headers);
  }
  // Says why it does not.
  absl::Status CheckFit(const Publication& publication) const;
  absl::Status CheckSize(size_t size) const;

 private:
  const Options& options_;
  const Policy policy_;
  // What every client that gets in may publish and subscribe to.
  const std::vector<std::string> common_topics_;
  Action* const admission_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_GATEKEEPER_H_
