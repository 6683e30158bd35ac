#ifndef HAWSER_SERVER_LISTENERS_WEB_WEB_SOCKET_H_
#define HAWSER_SERVER_LISTENERS_WEB_WEB_SOCKET_H_

#include <string>

#include "absl/status/status.h"
#include "server/channel/handshake.h"
#include "server/listeners/web/request.h"
#include "server/listeners/web/socket.h"
#include "server/listeners/web/web_listener.h"

namespace hawser::web {

// Answers the request, and has the socket carry a connection from now on. `early` is what came
// behind the request. On an error, nothing has been sent and the socket is as it was.
absl::Status OpenWebSocket(Socket& socket, const WebParts& parts, const Request& request,
                           Handshake handshake, std::string early);

}  // namespace hawser::web

#endif  // HAWSER_SERVER_LISTENERS_WEB_WEB_SOCKET_H_
