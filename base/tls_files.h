#ifndef HAWSER_BASE_TLS_FILES_H_
#define HAWSER_BASE_TLS_FILES_H_

#include <limits>
#include <string>

#include "absl/status/statusor.h"
#include "base/file.h"

using SSL_CTX = struct ssl_ctx_st;
using X509_STORE = struct x509_store_st;

namespace hawser {

// When a certificate is good, in Unix time. By default, always.
struct Validity {
  bool Covers(double time) const { return start <= time && time < end; }

  double start = 0;
  double end = std::numeric_limits<double>::infinity();
};

// The PEM text of one side of a TLS connection, known to be whole and to belong together. gRPC
// checks none of this: it fails every handshake, or aborts.
struct TlsSet {
  // Any of the files may be none. An error has a line for each bad file.
  static absl::StatusOr<TlsSet> From(const TextFile& certificate, const TextFile& key,
                                     const TextFile& authority);

  // Has OpenSSL show the certificate, if there is one.
  void PresentWith(SSL_CTX& tls) const;
  // Has OpenSSL trust the authorities.
  void AddAuthoritiesTo(X509_STORE& store) const;

  std::string certificate;  // With its chain.
  std::string key;
  std::string authority;
  Validity validity;  // Of the certificate.
};

}  // namespace hawser

#endif  // HAWSER_BASE_TLS_FILES_H_
