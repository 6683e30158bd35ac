#ifndef HAWSER_METRICS_PAGES_H_
#define HAWSER_METRICS_PAGES_H_

#include <functional>

#include "absl/status/status.h"
#include "metrics/http_server.h"
#include "metrics/monitor.h"

namespace hawser {

// All that the HTTP port serves. `readiness` says why the broker should get no new clients.
HttpServer::Pages MakePages(const Monitor& monitor, std::function<absl::Status()> readiness);

}  // namespace hawser

#endif  // HAWSER_METRICS_PAGES_H_
