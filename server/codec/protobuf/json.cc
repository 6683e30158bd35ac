#include "server/codec/protobuf/json.h"

#include <iterator>

#include "base/status.h"
#include "fmt/format.h"
#include "nlohmann/json.hpp"
#include "server/codec/event.h"
#include "server/codec/protobuf/json_request.h"
#include "server/codec/protobuf/parse.h"
#include "server/codec/protobuf/render.h"
#include "server/limits.h"

namespace hawser::protobuf {

absl::StatusOr<Frame> ParsePublishJson(std::string_view json, std::string_view key,
                                       const Options& limits) {
  HAWSER_RETURN_IF_ERROR(CheckKey(key));
  absl::StatusOr<v1::PublishRequest> request = ReadPublishRequest(json, limits);
  HAWSER_RETURN_IF_ERROR(request.status());
  for (int i = 0; i < request->publications_size() && !key.empty(); ++i) {
    std::string& own = *request->mutable_publications(i)->mutable_idempotency_key();
    if (own.empty()) own = i == 0 ? std::string(key) : fmt::format("{}#{}", key, i);
  }
  return ParsePublishRequest(Serialize(*request), limits);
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
