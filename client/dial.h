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

// Asks the endpoint for a token. It is empty if the endpoint has no source of them.
absl::StatusOr<std::string> TokenOf(const Endpoint& endpoint);
// False if the token is a fixed part of the metadata.
bool CanRenew(const Endpoint& endpoint);

// All that one call needs.
struct CallSetup {
  void Prepare(grpc::ClientContext& context) const {
    for (const auto& [key, value] : metadata) context.AddMetadata(key, value);
  }

  // It has a socket of its own, and connects on first use.
  std::shared_ptr<grpc::Channel> channel;
  std::vector<std::pair<std::string, std::string>> metadata;
};

// Reads the TLS files and fetches the token. REQUIRES: ValidateEndpoint(endpoint) is OK.
absl::StatusOr<CallSetup> Dial(const Endpoint& endpoint);

absl::Status FromGrpc(const grpc::Status& status);

}  // namespace hawser::client

#endif  // HAWSER_CLIENT_DIAL_H_
