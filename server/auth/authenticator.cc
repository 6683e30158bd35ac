#include "server/auth/authenticator.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/status.h"

namespace hawser {
namespace {

// An issuer whose clock is a little ahead makes tokens that are not valid yet.
constexpr double kClockSkewSeconds = 30;

}  // namespace

absl::Status Authenticator::Check(const Options& options) {
  const bool has_secret = !options.jwt_secret_file.empty();
  const bool has_public_key = !options.jwt_public_key_file.empty();
  if (has_secret && has_public_key) {
    return absl::InvalidArgumentError("give --jwt-secret-file or --jwt-public-key-file, not both");
  }
  if (has_secret || has_public_key ||
      (options.jwt_issuer.empty() && options.jwt_audience.empty())) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      "--jwt-issuer and --jwt-audience need --jwt-secret-file or --jwt-public-key-file");
}

absl::StatusOr<Claims> Authenticator::Authenticate(std::string_view authorization) const {
  constexpr absl::string_view kScheme = "Bearer ";
  const absl::string_view header(authorization.data(), authorization.size());
  if (!absl::StartsWithIgnoreCase(header, kScheme)) {
    return absl::UnauthenticatedError(
        "this broker needs a token, as metadata `authorization: Bearer TOKEN` (hawser "
        "--token-file)");
  }
  absl::StatusOr<Claims> claims =
      key_.get()->Decode(std::string(absl::StripAsciiWhitespace(header.substr(kScheme.size()))));
  if (!claims.ok()) return claims;

  const double now = UnixSeconds();
  const std::vector<std::string>& audiences = claims->audiences;
  if (claims->expires == 0)
    return absl::UnauthenticatedError("the token has no expiry time (`exp`)");
  if (claims->expires <= now) return absl::UnauthenticatedError("the token has expired");
  if (claims->not_before > now + kClockSkewSeconds) {
    return absl::UnauthenticatedError("the token is not valid yet (`nbf`)");
  }
  if (!issuer_.empty() && claims->issuer != issuer_) {
    return absl::UnauthenticatedError("the token is from another issuer (`iss`)");
  }
  if (!audience_.empty() && !std::ranges::contains(audiences, audience_)) {
    return absl::UnauthenticatedError("the token is for another audience (`aud`)");
  }
  return claims;
}

}  // namespace hawser
