#ifndef HAWSER_SERVER_AUTH_AUTHENTICATOR_H_
#define HAWSER_SERVER_AUTH_AUTHENTICATOR_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/auth/credential.h"
#include "server/auth/token.h"
#include "server/options.h"

namespace hawser {

// Decides whether a bearer token is good for this broker, now. Any thread may call it.
class Authenticator {
 public:
  // Says whether the options about tokens go together.
  static absl::Status Check(const Options& options);

  // REQUIRES: `key` has a value, and outlives this.
  Authenticator(const Credential<TokenKey>& key, const Options& options)
      : key_(key), issuer_(options.jwt_issuer), audience_(options.jwt_audience) {}

  // Takes the value of the `authorization` metadata, which may be empty.
  absl::StatusOr<Claims> Authenticate(std::string_view authorization) const;

 private:
  const Credential<TokenKey>& key_;
  const std::string issuer_;
  const std::string audience_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_AUTH_AUTHENTICATOR_H_
