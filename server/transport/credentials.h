#ifndef HAWSER_SERVER_TRANSPORT_CREDENTIALS_H_
#define HAWSER_SERVER_TRANSPORT_CREDENTIALS_H_

#include <memory>

#include "absl/status/statusor.h"
#include "server/options.h"

namespace grpc {
class ServerCredentials;
}

namespace hawser {

// For one gRPC listener: plain text, TLS or mutual TLS, as the options say. The files are read
// again every second, so new sockets get a renewed certificate without a restart.
absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> MakeCredentials(const Options& options);

}  // namespace hawser

#endif  // HAWSER_SERVER_TRANSPORT_CREDENTIALS_H_
