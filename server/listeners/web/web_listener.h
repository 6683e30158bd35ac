#ifndef HAWSER_SERVER_LISTENERS_WEB_WEB_LISTENER_H_
#define HAWSER_SERVER_LISTENERS_WEB_WEB_LISTENER_H_

#include <memory>

#include "base/socket.h"
#include "base/tls_files.h"
#include "server/auth/credential.h"
#include "server/listeners/listener.h"
#include "server/live_options.h"

namespace hawser {

class Dispatcher;
class Outcomes;

namespace rails {
class Fleet;
}  // namespace rails

// What the web listener uses. All of it must outlive the listener, and the options must be fitted.
struct WebParts {
  Dispatcher& dispatcher;
  rails::Fleet& rails;
  Outcomes& outcomes;
  const LiveOptions& options;
  const Credential<TlsSet>& tls;
  bool unguarded;  // It is on loopback, and nothing else keeps strangers out.
};

// Serves WebSockets at /connect and /cable, and publishes at /publish, on that socket.
std::unique_ptr<Listener> MakeWebListener(const WebParts& parts, Descriptor socket);

}  // namespace hawser

#endif  // HAWSER_SERVER_LISTENERS_WEB_WEB_LISTENER_H_
