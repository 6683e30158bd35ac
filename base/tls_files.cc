#include "base/tls_files.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <memory>

#include "absl/cleanup/cleanup.h"
#include "base/file.h"
#include "base/status.h"

namespace hawser {

absl::Status CheckTlsFiles(const std::string& certificate, const std::string& key,
                           const std::string& authority) {
  for (const std::string* path : {&certificate, &key, &authority}) {
    if (!path->empty()) HAWSER_RETURN_IF_ERROR(ReadTextFile(*path).status());
  }
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> owner(SSL_CTX_new(TLS_method()),
                                                                SSL_CTX_free);
  SSL_CTX* tls = owner.get();
  const absl::Cleanup forget_errors = [] { ERR_clear_error(); };
  std::string no_passphrase;
  SSL_CTX_set_default_passwd_cb_userdata(tls, no_passphrase.data());

  if (!authority.empty() && SSL_CTX_load_verify_file(tls, authority.c_str()) != 1) {
    return Error(Code::kInvalidArgument, "{} holds no certificate in PEM form", authority);
  }
  if (certificate.empty()) return absl::OkStatus();
  if (SSL_CTX_use_PrivateKey_file(tls, key.c_str(), SSL_FILETYPE_PEM) != 1) {
    return Error(Code::kInvalidArgument, "{} holds no unencrypted private key in PEM form", key);
  }
  if (SSL_CTX_use_certificate_chain_file(tls, certificate.c_str()) != 1) {
    return Error(Code::kInvalidArgument, "{} holds no usable certificate in PEM form", certificate);
  }
  if (SSL_CTX_check_private_key(tls) != 1) {
    return Error(Code::kInvalidArgument, "the key in {} does not belong to the certificate in {}",
                 key, certificate);
  }
  return absl::OkStatus();
}

}  // namespace hawser
