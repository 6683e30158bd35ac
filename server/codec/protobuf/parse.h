#ifndef HAWSER_SERVER_CODEC_PROTOBUF_PARSE_H_
#define HAWSER_SERVER_CODEC_PROTOBUF_PARSE_H_

#include "absl/status/statusor.h"
#include "base/bytes.h"
#include "server/codec/frame.h"
#include "server/options.h"

// Both accept exactly what Protobuf's own parser does. They fail with INVALID_ARGUMENT, or with
// RESOURCE_EXHAUSTED past a limit on frames.
namespace hawser::protobuf {

absl::StatusOr<Frame> ParseClientFrame(Bytes bytes, const Options& limits);
absl::StatusOr<Frame> ParsePublishRequest(Bytes bytes, const Options& limits);

}  // namespace hawser::protobuf

#endif  // HAWSER_SERVER_CODEC_PROTOBUF_PARSE_H_
