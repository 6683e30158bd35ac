#ifndef HAWSER_SERVER_APP_ADMIN_BAN_DESK_H_
#define HAWSER_SERVER_APP_ADMIN_BAN_DESK_H_

#include "absl/status/statusor.h"
#include "base/lease.h"
#include "hawser/v1/admin.pb.h"
#include "server/app/admin/peers.h"
#include "server/auth/bans.h"
#include "server/dispatcher/registry.h"

namespace hawser::admin {

// The admin service's methods for bans. Those that change one wait for the other brokers, a few
// seconds at most. Any thread may call it.
class BanDesk {
 public:
  // It answers the other brokers for as long as it lives.
  BanDesk(Bans& bans, const Registry& registry, MessageLog& log, Peers& peers);

  absl::Status Impose(const v1::BanRequest& request, v1::BanResponse& response);
  absl::Status Lift(const v1::LiftBanRequest& request, v1::LiftBanResponse& response);
  absl::Status List(const v1::ListBansRequest& request, v1::ListBansResponse& response) const;

 private:
  // Stores the ban, and has every broker act on it.
  absl::Status Spread(const Ban& ban, v1::DisconnectResponse& response);
  // Ends that identity's connections to this broker if it is banned, and returns how many.
  int Enforce(const std::string& identity) const;

  Bans& bans_;
  const Registry& registry_;
  MessageLog& log_;
  Peers& peers_;
  const Lease answering_;
};

}  // namespace hawser::admin

#endif  // HAWSER_SERVER_APP_ADMIN_BAN_DESK_H_
