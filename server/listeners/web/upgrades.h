#ifndef HAWSER_SERVER_LISTENERS_WEB_UPGRADES_H_
#define HAWSER_SERVER_LISTENERS_WEB_UPGRADES_H_

#include <string>

#include "absl/status/status.h"
#include "server/channel/handshake.h"
#include "server/listeners/web/request.h"
#include "server/listeners/web/socket.h"
#include "server/listeners/web/web_listener.h"

namespace hawser::web {

// Each answers the request, and has the socket carry a connection from now on. `early` is what came
// behind the request. On an error, nothing has been sent and the socket is as it was.

// For /connect, whose binary messages are the frames of broker.proto.
absl::Status OpenConnect(Socket& socket, const WebParts& parts, const Request& request,
                         Handshake handshake, std::string early);
// For /cable, which speaks Action Cable's protocol.
absl::Status OpenCable(Socket& socket, const WebParts& parts, const Request& request,
                       std::string early);

}  // namespace hawser::web

#endif  // HAWSER_SERVER_LISTENERS_WEB_UPGRADES_H_
