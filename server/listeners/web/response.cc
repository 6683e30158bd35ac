#include "server/listeners/web/response.h"

#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <sstream>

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

std::string Response::Serialize(int version, bool keep_alive) && {
  namespace http = boost::beast::http;
  http::response<http::string_body> message(static_cast<http::status>(status), version);
  message.keep_alive(keep_alive);
  for (const auto& [name, value] : headers) message.insert(name, value);
  if (!json.empty()) {
    message.set(http::field::content_type, "application/json");
    message.body() = std::move(json += '\n');
    message.prepare_payload();
  }
  std::ostringstream text;
  text << message;
  return std::move(text).str();
}

absl::Status WithHttpStatus(int status, absl::Status error) {
  error.SetPayload(kHttpStatusPayload, absl::Cord(std::to_string(status)));
  return error;
}

}  // namespace hawser::web
