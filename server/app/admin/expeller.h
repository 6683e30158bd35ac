#ifndef HAWSER_SERVER_APP_ADMIN_EXPELLER_H_
#define HAWSER_SERVER_APP_ADMIN_EXPELLER_H_

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "base/lease.h"
#include "hawser/v1/admin.pb.h"
#include "server/app/admin/peers.h"
#include "server/dispatcher/registry.h"

namespace hawser::admin {

// Ends this broker's connections that are chosen, and returns how many.
int ExpelAll(const Registry& registry, const Ending& ending,
             absl::FunctionRef<bool(const Connection&)> is_chosen);
// Adds the other brokers' answers, each such a count in decimal, to the response.
absl::Status AddUp(const absl::StatusOr<MessageLog::Answers>& others,
                   v1::DisconnectResponse& response);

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
  // The question is an encoded DisconnectRequest, and the answer a count in decimal.
  std::string Answer(std::string_view question) const;

  const Registry& registry_;
  Peers& peers_;
  const Lease answering_;
};

}  // namespace hawser::admin

#endif  // HAWSER_SERVER_APP_ADMIN_EXPELLER_H_
