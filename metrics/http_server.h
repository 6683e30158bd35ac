#ifndef HAWSER_METRICS_HTTP_SERVER_H_
#define HAWSER_METRICS_HTTP_SERVER_H_

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "base/socket.h"

struct mg_connection;
struct mg_context;

namespace hawser {

// A read-only HTTP server with threads of its own, so that it answers whatever the pool is doing.
class HttpServer {
 public:
  struct Response {
    std::string body;
    const char* content_type = "text/plain; charset=utf-8";
    int status = 200;
  };
  // By path. Several threads may be in a page's function at once.
  using Pages = std::map<std::string, std::function<Response()>>;

  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(Endpoint endpoint, Pages pages);
  ~HttpServer();

  const Endpoint& endpoint() const { return endpoint_; }

 private:
  HttpServer(Endpoint endpoint, Pages pages)
      : endpoint_(std::move(endpoint)), pages_(std::move(pages)) {}

  static int Handle(mg_connection* connection);

  Endpoint endpoint_;
  const Pages pages_;
  mg_context* context_ = nullptr;
};

}  // namespace hawser

#endif  // HAWSER_METRICS_HTTP_SERVER_H_
