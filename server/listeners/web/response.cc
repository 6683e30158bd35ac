#include "server/listeners/web/response.h"

#include <boost/beast/http/status.hpp>
#include <iterator>

#include "server/limits.h"

namespace hawser::web {
namespace {

constexpr const char* kHttpStatusPayload = "hawser/http-status";

int HttpStatusOf(const absl::Status& error) {
  if (const auto chosen = error.GetPayload(kHttpStatusPayload)) {
    return std::stoi(std::string(*chosen));
  }
  switch (error.code()) {
    case Code::kInvalidArgument:
    case Code::kFailedPrecondition:
    case Code::kOutOfRange:
      return 400;
    case Code::kUnauthenticated:
      return 401;
    case Code::kPermissionDenied:
      return 403;
    case Code::kNotFound:
      return 404;
    case Code::kAlreadyExists:
    case Code::kAborted:
      return 409;
    case Code::kResourceExhausted: {
      // Either the request is too large in itself, or the broker has no room just now.
      const std::optional<size_t> limit = Limit::IndexOf(error);
      return limit && !Limit::IsShared(*limit) ? 413 : 429;
    }
    case Code::kUnavailable:
      return 503;
    case Code::kDeadlineExceeded:
      return 504;
    default:
      return 500;
  }
}

}  // namespace

Response Response::For(const absl::Status& error, std::string json) {
  Response response{HttpStatusOf(error), std::move(json)};
  const int status = response.status;
  if (status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  if (status == 429 || status == 503) response.headers.emplace_back("Retry-After", "1");
  return response;
}

// Beast's serializer would be a tenth of a publish.
std::string Response::Serialize(int version, bool keep_alive) const {
  namespace http = boost::beast::http;
  std::string text = fmt::format("HTTP/1.1 {} {}\r\n", status,
                                 http::obsolete_reason(http::int_to_status(status)).to_string());
  const auto out = std::back_inserter(text);
  if (!keep_alive) text += "Connection: close\r\n";
  if (keep_alive && version == 10) text += "Connection: keep-alive\r\n";
  for (const auto& [name, value] : headers) fmt::format_to(out, "{}: {}\r\n", name, value);
  if (json.empty()) return text + "\r\n";
  fmt::format_to(out, "Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{}\n",
                 json.size() + 1, json);
  return text;
}

absl::Status WithHttpStatus(int status, absl::Status error) {
  error.SetPayload(kHttpStatusPayload, absl::Cord(std::to_string(status)));
  return error;
}

}  // namespace hawser::web
