#include "base/tls_files.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <ctime>
#include <memory>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "base/status.h"

namespace hawser {
namespace {

using Certificates = std::vector<std::shared_ptr<X509>>;
using Key = std::shared_ptr<EVP_PKEY>;

std::unique_ptr<BIO, decltype(&BIO_free)> Reader(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

absl::StatusOr<Certificates> ReadCertificates(const TextFile& file) {
  Certificates all;
  if (file.path.empty()) return all;
  const auto input = Reader(file.text);
  std::string no_passphrase;
  while (X509* next = PEM_read_bio_X509_AUX(input.get(), nullptr, nullptr, no_passphrase.data())) {
    all.emplace_back(next, X509_free);
  }
  // A chain that is still being written has a good first certificate, and no good end.
  const bool whole = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  ERR_clear_error();
  if (whole && !all.empty()) return all;
  return Error(
      Code::kInvalidArgument, "{} {}", file.path,
      whole ? "holds no certificate in PEM form" : "has a damaged or unfinished certificate");
}

absl::StatusOr<Key> ReadKey(const TextFile& file) {
  if (file.path.empty()) return nullptr;
  std::string no_passphrase;
  Key key(PEM_read_bio_PrivateKey(Reader(file.text).get(), nullptr, nullptr, no_passphrase.data()),
          EVP_PKEY_free);
  if (key != nullptr) return key;
  return Error(Code::kInvalidArgument, "{} holds no unencrypted private key in PEM form",
               file.path);
}

bool UseChain(SSL_CTX& tls, const Certificates& chain) {
  bool usable = SSL_CTX_use_certificate(&tls, chain.front().get()) == 1;
  for (size_t i = 1; i < chain.size(); ++i) {
    usable &= SSL_CTX_add1_chain_cert(&tls, chain[i].get()) == 1;
  }
  return usable;
}

// OpenSSL refuses some certificates that parse, such as those with a weak key.
bool IsUsable(const Certificates& chain) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> tls(SSL_CTX_new(TLS_method()),
                                                              SSL_CTX_free);
  return UseChain(*tls, chain);
}

double ToUnixSeconds(const ASN1_TIME* time) {
  std::tm fields{};
  ASN1_TIME_to_tm(time, &fields);
  return static_cast<double>(timegm(&fields));
}

}  // namespace

absl::StatusOr<TlsSet> TlsSet::From(const TextFile& certificate, const TextFile& key,
                                    const TextFile& authority) {
  const absl::Cleanup forget_errors = [] { ERR_clear_error(); };
  TlsSet set{certificate.text, key.text, authority.text};
  Errors errors;
  const absl::StatusOr<Certificates> chain = ReadCertificates(certificate);
  const absl::StatusOr<Key> secret = ReadKey(key);
  errors.Add(chain.status());
  errors.Add(secret.status());
  if (errors.status().ok() && !chain->empty()) {
    X509* own = chain->front().get();
    set.validity = {ToUnixSeconds(X509_get0_notBefore(own)),
                    ToUnixSeconds(X509_get0_notAfter(own))};
    if (!IsUsable(*chain)) {
      errors.Add(Error(Code::kInvalidArgument, "{} has a certificate that is too weak to use",
                       certificate.path));
    } else if (*secret != nullptr && X509_check_private_key(own, secret->get()) != 1) {
      errors.Add(Error(Code::kInvalidArgument,
                       "the key in {} does not belong to the certificate in {}", key.path,
                       certificate.path));
    }
  }
  errors.Add(ReadCertificates(authority).status());
  HAWSER_RETURN_IF_ERROR(errors.status());
  return set;
}

void TlsSet::PresentWith(SSL_CTX& tls) const {
  if (certificate.empty()) return;
  UseChain(tls, *ReadCertificates({"the certificate", certificate}));
  SSL_CTX_use_PrivateKey(&tls, ReadKey({"the key", key})->get());
}

void TlsSet::AddAuthoritiesTo(X509_STORE& store) const {
  for (const auto& each : ReadCertificates({"checked", authority}).value_or(Certificates())) {
    X509_STORE_add_cert(&store, each.get());
  }
}

}  // namespace hawser
