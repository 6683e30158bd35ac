#include "server/listeners/web/tls.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <cerrno>

#include "base/logging.h"

namespace hawser::web {
namespace {

std::shared_ptr<SSL_CTX> MakeContext(const TlsSet& set) {
  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* tls = context.get();
  set.PresentWith(*tls);
  if (!set.authority.empty()) {
    set.AddAuthoritiesTo(*SSL_CTX_get_cert_store(tls));
    SSL_CTX_set_verify(tls, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  }
  SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(tls, "ECDHE+AESGCM:ECDHE+CHACHA20");
  // HTTP and WebSocket both say where they end, so a missing close_notify hides nothing.
  SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  // Sessions resume from tickets alone, which cost no memory here and die with this context.
  SSL_CTX_set_session_cache_mode(tls, SSL_SESS_CACHE_OFF);
  constexpr std::array<unsigned char, 1> kSessionKind = {1};
  SSL_CTX_set_session_id_context(tls, kSessionKind.data(), kSessionKind.size());
  SSL_CTX_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                            SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_read_ahead(tls, 1);  // Else each record takes two system calls.
  return context;
}

std::string TextOf(const ASN1_STRING* string) {
  unsigned char* utf8 = nullptr;
  const int size = ASN1_STRING_to_UTF8(&utf8, string);
  std::string text(utf8, utf8 + std::max(size, 0));
  OPENSSL_free(utf8);
  return text;
}

std::string TextOf(const GENERAL_NAME& name) {
  if (name.type == GEN_DNS || name.type == GEN_EMAIL || name.type == GEN_URI) {
    return TextOf(name.d.ia5);
  }
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (const int size = name.type == GEN_IPADD ? name.d.ip->length : 0; size == 4 || size == 16) {
    inet_ntop(size == 4 ? AF_INET : AF_INET6, name.d.ip->data, text.data(), text.size());
  }
  return text.data();
}

}  // namespace

TlsSession::TlsSession(SSL_CTX& context, const Descriptor& socket)
    : ssl_(SSL_new(&context), SSL_free) {
  SSL_set_fd(ssl_.get(), socket.get());
  SSL_set_accept_state(ssl_.get());
}

ssize_t TlsSession::Read(std::span<char> buffer) {
  return ResultOf(SSL_read(ssl_.get(), buffer.data(), static_cast<int>(buffer.size())));
}

ssize_t TlsSession::Write(std::string_view bytes) {
  return ResultOf(SSL_write(ssl_.get(), bytes.data(), static_cast<int>(bytes.size())));
}

void TlsSession::SayGoodbye() {
  SSL_shutdown(ssl_.get());
  ERR_clear_error();
}

bool TlsSession::has_input() const { return SSL_has_pending(ssl_.get()) == 1; }

bool TlsSession::awaits_room() const { return SSL_want_write(ssl_.get()); }

ssize_t TlsSession::ResultOf(int returned) {
  if (returned > 0) return returned;
  const int error = SSL_get_error(ssl_.get(), returned);
  if (const char* why = ERR_reason_error_string(ERR_peek_error())) {
    Log(LogLevel::kDebug, "TLS failed on --web-listen: {}", why);
  }
  ERR_clear_error();  // It is the thread's, and would be taken for the next socket's.
  errno = error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE ? EAGAIN : EPROTO;
  return error == SSL_ERROR_ZERO_RETURN ? 0 : -1;
}

std::string TlsSession::PeerName() const {
  const X509* certificate = SSL_get0_peer_certificate(ssl_.get());
  if (certificate == nullptr) return "";
  const std::unique_ptr<GENERAL_NAMES, decltype(&GENERAL_NAMES_free)> names(
      static_cast<GENERAL_NAMES*>(
          X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)),
      GENERAL_NAMES_free);
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    std::string name = TextOf(*sk_GENERAL_NAME_value(names.get(), i));
    if (!name.empty()) return name;
  }
  const X509_NAME* subject = X509_get_subject_name(certificate);
  const int common = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  return common < 0 ? "" : TextOf(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, common)));
}

std::unique_ptr<TlsSession> TlsSessions::Open(const Descriptor& socket) {
  const std::shared_ptr<const TlsSet> set = tls_.get();
  if (set == nullptr) return nullptr;
  if (std::exchange(served_, set) != set) context_ = MakeContext(*set);
  return std::make_unique<TlsSession>(*context_, socket);
}

}  // namespace hawser::web
