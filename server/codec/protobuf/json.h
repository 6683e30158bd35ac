#ifndef HAWSER_SERVER_CODEC_PROTOBUF_JSON_H_
#define HAWSER_SERVER_CODEC_PROTOBUF_JSON_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/codec/frame.h"
#include "server/codec/publish_outcome.h"
#include "server/options.h"

namespace hawser::protobuf {

// Reads a PublishRequest. Unless `key` is empty, each publication without a key of its own gets
// one: the first that very key, and the others KEY#1, KEY#2 and so on, by their place.
absl::StatusOr<Frame> ParsePublishJson(std::string_view json, std::string_view key,
                                       const Options& limits);

// A PublishResponse, and an Error.
std::string RenderPublishJson(const PublishOutcome& outcome);
std::string RenderErrorJson(const absl::Status& error);

}  // namespace hawser::protobuf

#endif  // HAWSER_SERVER_CODEC_PROTOBUF_JSON_H_
