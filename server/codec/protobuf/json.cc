#include "server/codec/protobuf/json.h"

#include <iterator>

#include "base/status.h"
#include "base/text.h"
#include "fmt/format.h"
#include "google/protobuf/util/json_util.h"
#include "google/protobuf/util/type_resolver_util.h"
#include "hawser/v1/broker.pb.h"
#include "nlohmann/json.hpp"
#include "server/codec/event.h"
#include "server/codec/protobuf/parse.h"
#include "server/limits.h"

namespace hawser::protobuf {

absl::StatusOr<Frame> ParsePublishJson(std::string_view json, std::string_view key,
                                       const Options& limits) {
  namespace util = google::protobuf::util;
  static auto* const kTypes = util::NewTypeResolverForDescriptorPool(
      "", google::protobuf::DescriptorPool::generated_pool());
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (json.starts_with(kByteOrderMark)) json.remove_prefix(kByteOrderMark.size());
  // By way of the binary form, whose parser counts the publications before it builds them.
  std::string binary;
  if (const util::Status status = util::JsonToBinaryString(kTypes, "/hawser.v1.PublishRequest",
                                                           {json.data(), json.size()}, &binary);
      !status.ok()) {
    return Error(Code::kInvalidArgument, "the body is not a PublishRequest as JSON: {}",
                 Printable(status.message().ToString()));
  }
  absl::StatusOr<Frame> frame = ParsePublishRequest(Bytes::Copy(binary), limits);
  if (!frame.ok() || key.empty()) return frame;
  HAWSER_RETURN_IF_ERROR(CheckKey(key));
  v1::PublishRequest request;
  request.ParseFromString(binary);
  for (int i = 0; i < request.publications_size(); ++i) {
    std::string& own = *request.mutable_publications(i)->mutable_idempotency_key();
    if (own.empty()) own = i == 0 ? std::string(key) : fmt::format("{}#{}", key, i);
  }
  return ParsePublishRequest(Bytes::Copy(request.SerializeAsString()), limits);
}

// Protobuf's own printer would take longer than all the rest of a publish.
std::string RenderPublishJson(const PublishOutcome& outcome) {
  std::string json = R"({"positions":[)";
  const auto out = std::back_inserter(json);
  for (const char* comma = ""; const auto [epoch, offset] : outcome.positions) {
    fmt::format_to(out, R"({}{{"epoch":"{}","offset":"{}"}})", std::exchange(comma, ","), epoch,
                   offset);
  }
  json += R"(],"failures":[)";
  for (const char* comma = ""; const auto& [cause, indexes] : outcome.failures) {
    fmt::format_to(out, R"({}{{"error":{},"indexes":[{}]}})", std::exchange(comma, ","),
                   RenderErrorJson(cause), fmt::join(indexes, ","));
  }
  fmt::format_to(out, R"(],"duplicates":[{}]}})", fmt::join(outcome.duplicates, ","));
  return json;
}

std::string RenderErrorJson(const absl::Status& error) {
  return nlohmann::json{{"code", error.raw_code()},
                        {"message", SendableMessage(error)},
                        {"transient", Limit::MayPass(error)}}
      .dump();
}

}  // namespace hawser::protobuf
