#include "server/auth/credentials.h"

#include "absl/strings/ascii.h"

namespace hawser {
namespace {

using Files = CredentialFiles::Files;

// The certificate, the key and the authority.
absl::StatusOr<TlsSet> ParseTls(Files files, const TlsSet* current) {
  absl::StatusOr<TlsSet> set = TlsSet::From(files[0], files[1], files[2]);
  // Peers that verify would all refuse it. It is tried again, so an early one is taken in time.
  if (const double now = UnixSeconds();
      set.ok() && !set->validity.Covers(now) && current && current->validity.Covers(now)) {
    return Error(Code::kInvalidArgument, "the certificate in {} {}", files[0].path,
                 now < set->validity.start ? "is not valid yet" : "has expired");
  }
  return set;
}

std::vector<CredentialFiles::Source> TokenKeySources(const Options& options) {
  std::vector<CredentialFiles::Source> sources;
  for (const auto& path : options.jwt_secret_files) sources.push_back({"--jwt-secret-file", path});
  for (const auto& path : options.jwt_public_key_files) {
    sources.push_back({"--jwt-public-key-file", path});
  }
  return sources;
}

// That many files of secrets come first, and then those of public keys.
absl::StatusOr<TokenKeys> ParseTokenKeys(size_t secrets, Files files,
                                         const TokenKeys* /*current*/) {
  Errors errors;
  TokenKeys all;
  for (size_t i = 0; i < files.size(); ++i) {
    const auto keys = (i < secrets ? TokenKey::FromSecrets : TokenKey::FromPublicKeys)(files[i]);
    if (errors.Add(keys.status())) all.insert(all.end(), keys->begin(), keys->end());
  }
  HAWSER_RETURN_IF_ERROR(errors.status());
  return all;
}

absl::StatusOr<std::string> ParsePassword(Files files, const std::string* /*current*/) {
  std::string password(absl::StripAsciiWhitespace(files[0].text));
  if (password.empty()) return Error(Code::kInvalidArgument, "{} is empty", files[0].path);
  return password;
}

}  // namespace

Credentials::Credentials(const Options& options)
    : listeners("tls",
                {{"--tls-cert", options.tls_cert},
                 {"--tls-key", options.tls_key},
                 {"--tls-client-ca", options.tls_client_ca}},
                ParseTls),
      token_keys("jwt", TokenKeySources(options),
                 std::bind_front(ParseTokenKeys, options.jwt_secret_files.size())),
      provider_tls(
          "jwks-tls", {{"--jwks-tls-ca", options.jwks_tls_ca}},
          [](Files files, const TlsSet* /*current*/) { return TlsSet::From({}, {}, files[0]); }),
      backends("backend-tls",
               {{"--backend-tls-cert", options.backend_tls_cert},
                {"--backend-tls-key", options.backend_tls_key},
                {"--backend-tls-ca", options.backend_tls_ca}},
               ParseTls),
      redis_tls("redis-tls",
                {{"--redis-tls-cert", options.redis_tls_cert},
                 {"--redis-tls-key", options.redis_tls_key},
                 {"--redis-tls-ca", options.redis_tls_ca}},
                ParseTls),
      redis_password("redis-password", {{"--redis-password-file", options.redis_password_file}},
                     ParsePassword),
      sentinel_password("redis-sentinel-password",
                        {{"--redis-sentinel-password-file", options.redis_sentinel_password_file}},
                        ParsePassword) {}

absl::Status Credentials::Load() {
  const MutexLock lock(mu_);
  Errors errors;
  for (CredentialFiles* files : all_) errors.Add(files->Load());
  return errors.status();
}

void Credentials::Refresh(bool patient) {
  const MutexLock lock(mu_);
  for (CredentialFiles* files : all_) files->Refresh(patient);
}

std::vector<ReloadStats> Credentials::ReadReloads() const {
  std::vector<ReloadStats> stats;
  for (const CredentialFiles* files : all_) stats.push_back(files->Read());
  return stats;
}

std::vector<CertificateStats> Credentials::ReadCertificates() const {
  std::vector<CertificateStats> stats;
  for (const Credential<TlsSet>* credential : {&listeners, &backends, &redis_tls}) {
    const std::shared_ptr<const TlsSet> set = credential->get();
    const Validity validity = set == nullptr ? Validity() : set->validity;
    stats.push_back({credential->Read().source, validity.end, validity.end - validity.start});
  }
  return stats;
}

}  // namespace hawser
