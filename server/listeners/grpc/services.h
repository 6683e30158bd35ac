#ifndef HAWSER_SERVER_LISTENERS_GRPC_SERVICES_H_
#define HAWSER_SERVER_LISTENERS_GRPC_SERVICES_H_

#include "grpc/health/v1/health.grpc.pb.h"
#include "hawser/v1/broker.grpc.pb.h"
#include "server/dispatcher/dispatcher.h"
#include "server/listeners/grpc/socket_guard.h"

namespace hawser {

// What every call on the clients' listener needs. The methods are raw: they take and give bytes.
//
// Health is served here, not by gRPC's default service, because that starts the callback API's
// pollers, which would then take turns with the I/O threads at reading every socket.
struct Services {
  using Health = grpc::health::v1::Health;

  // Notes a call that has just started, and returns the account of its socket.
  std::shared_ptr<SocketAccount> Register(const grpc::ServerContext& call) const {
    size_t size = 0;
    for (const auto& [name, value] : call.client_metadata()) size += name.size() + value.size();
    std::shared_ptr<SocketAccount> account = sockets.Find(call.peer());
    account->Called(size);
    return account;
  }

  Dispatcher& dispatcher;
  const Options& options;  // As they were at the start, so only for those that cannot be reloaded.
  SocketGuard& sockets;
  Gauge health_watches;
  v1::Broker::WithRawMethod_Open<v1::Broker::WithRawMethod_Publish<v1::Broker::Service>> broker;
  Health::WithRawMethod_Check<Health::WithRawMethod_Watch<Health::Service>> health;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_LISTENERS_GRPC_SERVICES_H_
