#include "server/listeners/web/publish_request.h"

#include <curl/curl.h>

#include <memory>

#include "base/status.h"
#include "base/text.h"
#include "server/codec/protobuf/json.h"
#include "server/limits.h"
#include "server/listeners/web/response.h"

namespace hawser::web {
namespace {

constexpr std::string_view kJsonPath = "/publish";
constexpr std::string_view kTopicPath = "/publish/";

std::string PercentDecoded(const std::string& text) {
  int size = 0;
  const std::unique_ptr<char, decltype(&curl_free)> decoded(
      curl_easy_unescape(nullptr, text.c_str(), 0, &size), curl_free);
  return {decoded.get(), static_cast<size_t>(size)};
}

}  // namespace

bool IsPublishPath(std::string_view path) {
  return path == kJsonPath || path.starts_with(kTopicPath);
}

absl::Status CheckPublishSoFar(const Request& request, const Options& limits) {
  if (request.target.contains('?')) {
    return absl::InvalidArgumentError(
        "this path takes no query; a token goes in the header Authorization, and a ? in a topic is "
        "written %3F");
  }
  if (const std::string_view coding = request.header("content-encoding");
      !coding.empty() && coding != "identity") {
    return WithHttpStatus(415, Error(Code::kInvalidArgument,
                                     "the Content-Encoding {} is not supported", Quoted(coding)));
  }
  const uint64_t size = request.content_length.value_or(request.body.size());
  const bool is_json = request.target == kJsonPath;
  const size_t most = is_json ? limits.frame_limit() : limits.max_message_size;
  if (size <= most) return absl::OkStatus();
  return (is_json ? Limit("max-frame-size") : Limit("max-message-size"))
      .Exceeded("nothing was published: the body has more bytes than the limit of {}", most);
}

absl::StatusOr<Frame> ParsePublish(Request& request, std::string_view key, const Options& limits) {
  if (!IsUtf8(key)) return absl::InvalidArgumentError("the Idempotency-Key is not UTF-8");
  if (request.target == kJsonPath) return protobuf::ParsePublishJson(request.body, key, limits);
  const std::string topic = PercentDecoded(request.target.substr(kTopicPath.size()));
  if (!IsUtf8(topic)) return Error(Code::kInvalidArgument, "topic {} is not UTF-8", Quoted(topic));
  const size_t size = request.body.size();
  Frame frame{.bytes = Bytes::Take(std::move(request.body.append(topic).append(key)))};
  const std::string_view all = frame.bytes.view();
  frame.Add({.topic = all.substr(size, topic.size()),
             .data = all.substr(0, size),
             .key = all.substr(size + topic.size()),
             .size = size},
            /*traceparent=*/"");
  return frame;
}

}  // namespace hawser::web
