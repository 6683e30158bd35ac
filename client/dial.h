#ifndef HAWSER_CLIENT_DIAL_H_
#define HAWSER_CLIENT_DIAL_H_

#include <memory>

#include "absl/status/status.h"
#include "client/options.h"
#include "grpcpp/channel.h"
#include "grpcpp/client_context.h"

// How every call to a broker is set up, and how its failure is put into words.
namespace hawser::client {

// gRPC aborts the process on metadata that it cannot send, so this must pass first.
absl::Status ValidateEndpoint(const Endpoint& endpoint);

// Returns a channel with a socket of its own, which connects on first use.
std::shared_ptr<grpc::Channel> Dial(const Endpoint& endpoint);

// REQUIRES: ValidateEndpoint(endpoint) is OK.
void AddMetadata(const Endpoint& endpoint, grpc::ClientContext& context);

absl::Status FromGrpc(const grpc::Status& status);

}  // namespace hawser::client

#endif  // HAWSER_CLIENT_DIAL_H_
