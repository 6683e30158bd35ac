#include "server/auth/exposure.h"

#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "base/status.h"

namespace hawser {
namespace {

absl::Status Check(const Endpoint& endpoint, const Options& options, bool authenticated,
                   const char* how_to_authenticate) {
  std::vector<std::string> missing;
  if (!authenticated) missing.push_back(fmt::format("authentication ({})", how_to_authenticate));
  if (options.tls_cert.empty() && !options.allow_plaintext) {
    missing.emplace_back("TLS (--tls-cert and --tls-key, or waive it with --allow-plaintext)");
  }
  if (endpoint.is_loopback() || missing.empty()) return absl::OkStatus();
  return Error(Code::kFailedPrecondition, "{} is not a loopback address, so it needs {}",
               endpoint.host, absl::StrJoin(missing, " and "));
}

}  // namespace

absl::Status CheckClientExposure(const Endpoint& endpoint, const Options& options,
                                 bool has_connect_hook) {
  return Check(
      endpoint, options,
      options.has_token_keys() || !options.tls_client_ca.empty() || has_connect_hook ||
          options.allow_anonymous,
      "--jwks-url, --jwt-secret-file, --jwt-public-key-file or --tls-client-ca, or waive it with "
      "--allow-anonymous");
}

// A certificate alone will not do, since it would make every client an operator.
absl::Status CheckAdminExposure(const Endpoint& endpoint, const Options& options) {
  return Check(endpoint, options, options.has_token_keys(),
               "--jwks-url, --jwt-secret-file or --jwt-public-key-file; it cannot be waived");
}

}  // namespace hawser
