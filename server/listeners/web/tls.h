#ifndef HAWSER_SERVER_LISTENERS_WEB_TLS_H_
#define HAWSER_SERVER_LISTENERS_WEB_TLS_H_

#include <sys/types.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/socket.h"
#include "base/tls_files.h"
#include "base/units.h"
#include "server/auth/credential.h"

using SSL = struct ssl_st;

namespace hawser::web {

// The server's side of TLS on one socket that does not block. The first reads do the handshake.
// Asio's ssl::stream is not used, because it keeps 70 KiB of buffers for an idle socket.
class TlsSession {
 public:
  static constexpr size_t kRecordSize = 16 * kKiB;

  TlsSession(SSL_CTX& context, const Descriptor& socket);

  // These answer as recv and send do. A write that must wait is repeated with the same start.
  ssize_t Read(std::span<char> buffer);
  ssize_t Write(std::string_view bytes);
  void SayGoodbye();

  // True if there are bytes that have left the kernel, and that Read has not returned.
  bool has_input() const;
  // True if the last Read could not go on until the socket takes more.
  bool awaits_room() const;
  // The client certificate's first alternative name, or else its common name, as gRPC has it.
  std::string PeerName() const;

 private:
  ssize_t ResultOf(int returned);

  const std::unique_ptr<SSL, void (*)(SSL*)> ssl_;
};

// Makes each session with the certificate of that moment. One thread at a time may call it.
class TlsSessions {
 public:
  explicit TlsSessions(const Credential<TlsSet>& tls) : tls_(tls) {}

  // Returns null if TLS is off.
  std::unique_ptr<TlsSession> Open(const Descriptor& socket);

 private:
  const Credential<TlsSet>& tls_;
  std::shared_ptr<const TlsSet> served_;
  std::shared_ptr<SSL_CTX> context_;
};

}  // namespace hawser::web

#endif  // HAWSER_SERVER_LISTENERS_WEB_TLS_H_
