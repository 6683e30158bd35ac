#include "server/listeners/grpc/credentials.h"

#include "grpc/grpc.h"
#include "grpc/grpc_security.h"
#include "grpcpp/security/server_credentials.h"

namespace hawser {
namespace {

// gRPC's C++ API can renew a certificate only by watching files itself, and then it aborts on an
// empty one and serves a mismatched pair. Its C API asks before each handshake instead.
class RenewingCredentials final : public grpc::ServerCredentials {
 public:
  explicit RenewingCredentials(const Credential<TlsSet>& tls)
      : tls_(tls),
        credentials_(grpc_ssl_server_credentials_create_with_options(
            grpc_ssl_server_credentials_create_options_using_config_fetcher(
                tls.get()->authority.empty()
                    ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                    : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY,
                Fetch, this))) {}
  ~RenewingCredentials() override { grpc_server_credentials_release(credentials_); }

  void SetAuthMetadataProcessor(
      const std::shared_ptr<grpc::AuthMetadataProcessor>& /*unused*/) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    return grpc_server_add_http2_port(server, address.c_str(), credentials_);
  }

  // gRPC calls it once when the listener starts, and then from the thread that accepts sockets.
  static grpc_ssl_certificate_config_reload_status Fetch(
      void* user_data, grpc_ssl_server_certificate_config** config) {
    auto& self = *static_cast<RenewingCredentials*>(user_data);
    const std::shared_ptr<const TlsSet> set = self.tls_.get();
    if (std::exchange(self.served_, set) == set)
      return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    const grpc_ssl_pem_key_cert_pair pair{set->key.c_str(), set->certificate.c_str()};
    // gRPC insists on authorities here even if it is not to ask clients for a certificate.
    const std::string& authority = set->authority.empty() ? set->certificate : set->authority;
    *config = grpc_ssl_server_certificate_config_create(authority.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  const Credential<TlsSet>& tls_;
  std::shared_ptr<const TlsSet> served_;
  grpc_server_credentials* const credentials_;
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> MakeCredentials(const Credential<TlsSet>& tls) {
  if (tls.get() == nullptr) return grpc::InsecureServerCredentials();
  return std::make_shared<RenewingCredentials>(tls);
}

}  // namespace hawser
