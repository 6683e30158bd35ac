#include "server/auth/authenticator.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/text.h"
#include "fmt/format.h"
#include "server/auth/grant_rule.h"

namespace hawser {
namespace {

// An issuer whose clock is a little ahead makes tokens that are not valid yet.
constexpr double kClockSkewSeconds = 30;
constexpr const char* kLacksKey = "hawser/lacks-key";

absl::Status CheckIssuer(const std::string& issuer, const std::string& wanted) {
  if (wanted.empty() || issuer == wanted) return absl::OkStatus();
  return Error(Code::kUnauthenticated, "the token's issuer (`iss`) is {}, but --jwt-issuer is {}",
               issuer.empty() ? "missing" : Quoted(issuer), Quoted(wanted));
}

absl::Status CheckAudience(const std::vector<std::string>& audiences, const std::string& wanted) {
  if (wanted.empty() ? audiences.empty() : std::ranges::contains(audiences, wanted)) {
    return absl::OkStatus();
  }
  return Error(Code::kUnauthenticated,
               "the token's audience (`aud`) is {}, but --jwt-audience is {}",
               audiences.empty() ? "missing" : Quoted(absl::StrJoin(audiences, ", ")),
               wanted.empty() ? "not set" : Quoted(wanted));
}

absl::Status CheckTimes(const Claims& claims) {
  const double now = UnixSeconds();
  if (claims.expires == 0)
    return absl::UnauthenticatedError("the token has no expiry time (`exp`)");
  if (claims.expires <= now) return absl::UnauthenticatedError("the token has expired");
  if (claims.not_before <= now + kClockSkewSeconds) return absl::OkStatus();
  return absl::UnauthenticatedError("the token is not valid yet (`nbf`)");
}

}  // namespace

absl::Status Authenticator::Check(const Options& options) {
  Errors errors;
  errors.Add(Provider::Check(options));
  if (!options.has_token_keys() &&
      !(options.jwt_issuer.empty() && options.jwt_audience.empty() && options.grants.empty())) {
    errors.Add(absl::InvalidArgumentError(
        "--jwt-issuer, --jwt-audience and --grant need --jwt-secret-file, --jwt-public-key-file or "
        "--jwks-url"));
  }
  return errors.status();
}

absl::StatusOr<Claims> Authenticator::Authenticate(std::string_view authorization) const {
  constexpr absl::string_view kScheme = "Bearer ";
  absl::string_view header(authorization.data(), authorization.size());
  if (!absl::StartsWithIgnoreCase(header, kScheme)) {
    return absl::UnauthenticatedError(
        "this broker needs a token, as metadata `authorization: Bearer TOKEN` (hawser "
        "--token-file), or on a WebSocket in a first command `authenticate`");
  }
  header = absl::StripAsciiWhitespace(header.substr(kScheme.size()));
  const std::string_view text(header.data(), header.size());
  const absl::StatusOr<Token> token = Token::Parse(text);
  HAWSER_RETURN_IF_ERROR(token.status());

  const Options& options = *options_;
  // First, because another issuer's token would otherwise be blamed for its key.
  HAWSER_RETURN_IF_ERROR(CheckIssuer(token->issuer(), options.jwt_issuer));
  const absl::StatusOr<Signer> signer = CheckSignature(*token, text);
  HAWSER_RETURN_IF_ERROR(signer.status());
  absl::StatusOr<Claims> claims = token->ReadClaims();
  HAWSER_RETURN_IF_ERROR(claims.status());
  HAWSER_RETURN_IF_ERROR(CheckTimes(*claims));
  HAWSER_RETURN_IF_ERROR(CheckAudience(claims->audiences, options.jwt_audience));
  ApplyGrantRules(options.grants, *token, *signer == Signer::kProvider, *claims);
  return claims;
}

absl::StatusOr<Authenticator::Signer> Authenticator::CheckSignature(const Token& token,
                                                                    std::string_view text) const {
  std::set<std::string_view> algorithms;  // Of the keys that were tried.
  const auto verifies = [&](const TokenKey& key) {
    algorithms.insert(key.algorithm());
    return key.algorithm() == token.algorithm() && key.HasSigned(text);
  };
  const std::shared_ptr<const TokenKeys> own = own_keys_.get();
  if (own != nullptr && std::ranges::any_of(*own, verifies)) return Signer::kOwnKey;

  const std::shared_ptr<const KeySet> published = provider_ ? provider_->keys() : nullptr;
  const std::string& wanted = token.key_id();
  bool is_known = false;
  absl::Status unfit;
  if (published != nullptr) {
    for (const auto& [id, key] : published->entries) {
      if (!wanted.empty() && id != wanted) continue;
      if (key.ok() && verifies(*key)) return Signer::kProvider;
      is_known = true;
      if (!wanted.empty()) unfit.Update(key.status());
    }
  }
  if (provider_ != nullptr && !is_known && !token.algorithm().starts_with("HS")) {
    return UnknownKey(token);
  }
  if (!unfit.ok()) {
    return Error(Code::kUnauthenticated, "the token's key {} {}", Quoted(wanted), MessageOf(unfit));
  }
  if (algorithms.contains(token.algorithm())) {
    return Error(Code::kUnauthenticated, "the token is not signed with this broker's {} key",
                 token.algorithm());
  }
  return Error(Code::kUnauthenticated, "the token's algorithm (`alg`) is {}, but {}",
               Quoted(token.algorithm()),
               algorithms.empty()
                   ? "this broker has no --jwt-secret-file"
                   : fmt::format("its key is for {}", fmt::join(algorithms, " or ")));
}

absl::Status Authenticator::UnknownKey(const Token& token) const {
  absl::Status refusal =
      provider_->failing()
          ? Error(Code::kUnavailable,
                  "the token's key {} is not known, and --jwks-url is failing; the broker's log "
                  "says why",
                  Quoted(token.key_id()))
          : Error(Code::kUnauthenticated,
                  "the token's key (`kid`) {} was not at --jwks-url when that was last fetched",
                  Quoted(token.key_id()));
  refusal.SetPayload(kLacksKey, absl::Cord());
  return refusal;
}

bool Authenticator::LacksKey(const absl::Status& refusal) {
  return refusal.GetPayload(kLacksKey).has_value();
}

}  // namespace hawser
