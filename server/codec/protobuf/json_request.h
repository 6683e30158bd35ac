#ifndef HAWSER_SERVER_CODEC_PROTOBUF_JSON_REQUEST_H_
#define HAWSER_SERVER_CODEC_PROTOBUF_JSON_REQUEST_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "hawser/v1/broker.pb.h"
#include "server/options.h"

namespace hawser::protobuf {

// Reads Protobuf's JSON mapping, and stops at the first fault or limit. Protobuf's own reader goes
// on to the end, and a few megabytes of brackets cost it seconds and half a gigabyte.
absl::StatusOr<v1::PublishRequest> ReadPublishRequest(std::string_view json, const Options& limits);

}  // namespace hawser::protobuf

#endif  // HAWSER_SERVER_CODEC_PROTOBUF_JSON_REQUEST_H_
