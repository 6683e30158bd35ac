#ifndef HAWSER_SERVER_AUTH_AUTHENTICATOR_H_
#define HAWSER_SERVER_AUTH_AUTHENTICATOR_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "proto/token.h"
#include "server/options.h"

namespace hawser {

// Decides whether a bearer token is good for this broker, now. Any thread may call it.
class Authenticator {
 public:
  // Returns nothing if the options name no key.
  static absl::StatusOr<std::optional<Authenticator>> Create(const Options& options);

  // Takes the value of the `authorization` metadata, which may be empty.
  absl::StatusOr<Claims> Authenticate(std::string_view authorization) const;

 private:
  Authenticator(TokenKey key, const Options& options)
      : key_(std::move(key)), issuer_(options.jwt_issuer), audience_(options.jwt_audience) {}

  TokenKey key_;
  std::string issuer_;
  std::string audience_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_AUTH_AUTHENTICATOR_H_
