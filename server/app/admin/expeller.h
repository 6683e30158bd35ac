#ifndef HAWSER_SERVER_APP_ADMIN_EXPELLER_H_
#define HAWSER_SERVER_APP_ADMIN_EXPELLER_H_

#include "absl/status/status.h"
#include "base/lease.h"
#include "hawser/v1/admin.pb.h"
#include "server/app/admin/peers.h"
#include "server/dispatcher/registry.h"

namespace hawser::admin {

// Ends connections at an operator's word, whether that was given to this broker or to another. Any
// thread may call it.
class Expeller {
 public:
  // It answers the other brokers for as long as it lives.
  Expeller(const Registry& registry, Peers& peers);

  // The admin service's method. For an identity it waits for the other brokers, a few seconds at
  // most.
  absl::Status Disconnect(const v1::DisconnectRequest& request, v1::DisconnectResponse& response);

 private:
  // Returns how many connections of this broker it has ended.
  int ExpelHere(const v1::DisconnectRequest& request) const;
  absl::Status ExpelElsewhere(const v1::DisconnectRequest& request,
                              v1::DisconnectResponse& response);
  // The question is an encoded DisconnectRequest, and the answer a count in decimal.
  std::string Answer(std::string_view question) const;

  const Registry& registry_;
  Peers& peers_;
  const Lease answering_;
};

}  // namespace hawser::admin

#endif  // HAWSER_SERVER_APP_ADMIN_EXPELLER_H_
