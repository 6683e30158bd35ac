#ifndef HAWSER_SERVER_APP_HTTP_PAGES_H_
#define HAWSER_SERVER_APP_HTTP_PAGES_H_

#include <functional>

#include "absl/status/status.h"
#include "metrics/monitor.h"
#include "server/app/http/http_server.h"

namespace hawser {

// All that the HTTP port serves. `readiness` says why the broker should get no new clients.
HttpServer::Pages MakePages(const Monitor& monitor, std::function<v1::Stats()> stats,
                            std::function<absl::Status()> readiness);

}  // namespace hawser

#endif  // HAWSER_SERVER_APP_HTTP_PAGES_H_
