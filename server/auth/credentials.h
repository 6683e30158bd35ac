#ifndef HAWSER_SERVER_AUTH_CREDENTIALS_H_
#define HAWSER_SERVER_AUTH_CREDENTIALS_H_

#include <string>
#include <vector>

#include "base/tls_files.h"
#include "server/auth/credential.h"
#include "server/auth/token_key.h"
#include "server/options.h"

namespace hawser {

// Every credential file that the options name. The broker owns it, and hands each part to what uses
// it. Any thread may call it.
class Credentials {
 public:
  explicit Credentials(const Options& options);

  // The first reading. An error has a line for each fault.
  absl::Status Load() ABSL_LOCKS_EXCLUDED(mu_);
  // See CredentialFiles::Refresh.
  void Refresh(bool patient) ABSL_LOCKS_EXCLUDED(mu_);

  std::vector<ReloadStats> ReadReloads() const;
  std::vector<CertificateStats> ReadCertificates() const;

  Credential<TlsSet> listeners;
  Credential<TokenKeys> token_keys;
  Credential<TlsSet> provider_tls;
  Credential<TlsSet> backends;
  Credential<TlsSet> redis_tls;
  Credential<std::string> redis_password;
  Credential<std::string> sentinel_password;

 private:
  const std::vector<CredentialFiles*> all_ = {&listeners,        &token_keys, &provider_tls,
                                              &backends,         &redis_tls,  &redis_password,
                                              &sentinel_password};
  Mutex mu_;  // Held while files are read.
};

}  // namespace hawser

#endif  // HAWSER_SERVER_AUTH_CREDENTIALS_H_
