#ifndef HAWSER_SERVER_LISTENERS_GRPC_CREDENTIALS_H_
#define HAWSER_SERVER_LISTENERS_GRPC_CREDENTIALS_H_

#include <memory>

#include "base/tls_files.h"
#include "server/auth/credential.h"

namespace grpc {
class ServerCredentials;
}

namespace hawser {

// For one gRPC listener: plain text if `tls` has no value, and mutual TLS if it has an authority.
// Each handshake uses the value of that moment, so `tls` must outlive the listener.
std::shared_ptr<grpc::ServerCredentials> MakeCredentials(const Credential<TlsSet>& tls);

}  // namespace hawser

#endif  // HAWSER_SERVER_LISTENERS_GRPC_CREDENTIALS_H_
