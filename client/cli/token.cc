#include "server/auth/token.h"

#include <cmath>

#include "base/status.h"
#include "base/text.h"
#include "client/cli/commands.h"
#include "server/auth/personal.h"

namespace hawser::cli {
namespace {

absl::Status Validate(const TokenOptions& options) {
  if (options.secret_file.empty() == options.private_key_file.empty()) {
    return absl::InvalidArgumentError("give either --secret-file or --private-key-file");
  }
  const Claims& claims = options.claims;
  for (const std::string& pattern : claims.publish) HAWSER_RETURN_IF_ERROR(ValidateGrant(pattern));
  for (const std::string& pattern : claims.subscribe)
    HAWSER_RETURN_IF_ERROR(ValidateGrant(pattern));
  for (const auto& names : {claims.channels, claims.audiences, {claims.subject, claims.issuer}}) {
    for (const std::string& name : names) {
      if (!IsUtf8(name)) return Error(Code::kInvalidArgument, "{} is not UTF-8", Quoted(name));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<TokenKey> ReadKey(const TokenOptions& options) {
  const bool is_secret = !options.secret_file.empty();
  const auto file = TextFile::Read(is_secret ? options.secret_file : options.private_key_file);
  HAWSER_RETURN_IF_ERROR(file.status());
  if (!is_secret) return TokenKey::FromPrivateKey(*file);
  const absl::StatusOr<TokenKeys> secrets = TokenKey::FromSecrets(*file);
  HAWSER_RETURN_IF_ERROR(secrets.status());
  return secrets->front();
}

}  // namespace

ExitCode MakeToken(const client::Endpoint& endpoint, const TokenOptions& options) {
  if (options.inspect) return Inspect(endpoint);
  if (const absl::Status status = Validate(options); !status.ok())
    return Fail(status, ExitCode::kUsage);
  const absl::StatusOr<TokenKey> key = ReadKey(options);
  if (!key.ok()) return Fail(key.status());
  Claims claims = options.claims;
  claims.expires = std::ceil(UnixSeconds() + ToSeconds(options.ttl));
  const absl::StatusOr<std::string> token = claims.SignWith(*key);
  return token.ok() ? ExitAfter(WriteOutput(*token + '\n')) : Fail(token.status());
}

}  // namespace hawser::cli
