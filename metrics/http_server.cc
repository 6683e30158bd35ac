#include "metrics/http_server.h"

#include <civetweb.h>

#include <array>
#include <string_view>
#include <thread>

#include "base/status.h"

namespace hawser {

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(Endpoint endpoint, Pages pages) {
  std::unique_ptr<HttpServer> server(new HttpServer(endpoint, std::move(pages)));
  const std::string address = endpoint.ToString();
  std::array<const char*, 9> options = {"listening_ports",
                                        address.c_str(),
                                        "num_threads",
                                        "8",
                                        "request_timeout_ms",
                                        "5000",
                                        "tcp_nodelay",
                                        "1",
                                        nullptr};
  const mg_callbacks callbacks{.begin_request = Handle};
  server->context_ = mg_start(&callbacks, server.get(), options.data());
  if (server->context_ == nullptr) {
    HAWSER_RETURN_IF_ERROR(endpoint.Listen().status());  // This one says why.
    return Error(Code::kUnavailable, "cannot serve HTTP on {}", address);
  }
  mg_server_port port{};
  mg_get_server_ports(server->context_, 1, &port);
  server->endpoint_.port = port.port;
  return server;
}

HttpServer::~HttpServer() {
  if (context_ == nullptr) return;
  // CivetWeb notices that it should stop only when a client comes, or after two seconds.
  const std::jthread knocker([this](const std::stop_token& stopped) {
    for (; !stopped.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
      endpoint_.Knock();
    }
  });
  mg_stop(context_);
}

int HttpServer::Handle(mg_connection* connection) {
  const mg_request_info& request = *mg_get_request_info(connection);
  const Pages& pages = static_cast<const HttpServer*>(request.user_data)->pages_;
  const std::string_view method = request.request_method;
  const auto page = pages.find(request.local_uri == nullptr ? "" : request.local_uri);
  Response response{.body = "no such page\n", .status = 404};
  if (method != "GET" && method != "HEAD") {
    response = {.body = "this port is read-only\n", .status = 405};
  } else if (page != pages.end()) {
    response = page->second();
  }
  std::string text = fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nCache-Control: no-store\r\n"
      "Content-Security-Policy: default-src 'self'; style-src 'self' 'unsafe-inline'; "
      "img-src 'self' data:\r\n"
      "X-Content-Type-Options: nosniff\r\nConnection: close\r\n\r\n",
      response.status, mg_get_response_code_text(connection, response.status),
      response.content_type, response.body.size());
  if (method != "HEAD") text += response.body;
  mg_write(connection, text.data(), text.size());
  return response.status;
}

}  // namespace hawser
