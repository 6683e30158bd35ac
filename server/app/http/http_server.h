#ifndef HAWSER_SERVER_APP_HTTP_HTTP_SERVER_H_
#define HAWSER_SERVER_APP_HTTP_HTTP_SERVER_H_

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/socket.h"

namespace hawser {

// The operators' read-only HTTP port. It serves from construction to destruction, on a thread of
// its own, so that it answers whatever the pool is doing. That thread waits for no socket, and
// leaves reports to a second one, so a probe waits for no other client.
class HttpServer {
 public:
  struct Response {
    std::string body;
    const char* content_type = "text/plain; charset=utf-8";
    int status = 200;
  };
  struct Page {
    std::function<Response()> make;
    // It takes time or a lock. Reports are made one after another, and delay no other page.
    bool is_report = false;
  };
  using Pages = std::map<std::string, Page, std::less<>>;  // By path.

  HttpServer(Descriptor listener, Pages pages);
  ~HttpServer();

 private:
  class Loop;  // Beast takes long to compile, so it stays out of this header.

  const std::unique_ptr<Loop> loop_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_APP_HTTP_HTTP_SERVER_H_
