#ifndef HAWSER_SERVER_LISTENERS_WEB_HTTP_SESSION_H_
#define HAWSER_SERVER_LISTENERS_WEB_HTTP_SESSION_H_

#include <memory>

#include "server/listeners/web/socket.h"
#include "server/listeners/web/web_listener.h"

namespace hawser::web {

// What a new socket speaks: HTTP requests, one at a time, until one opens a WebSocket. Both
// arguments must outlive the result.
std::unique_ptr<Protocol> MakeHttpSession(Socket& socket, const WebParts& parts);

}  // namespace hawser::web

#endif  // HAWSER_SERVER_LISTENERS_WEB_HTTP_SESSION_H_
