#ifndef HAWSER_SERVER_CODEC_PROTOBUF_RENDER_H_
#define HAWSER_SERVER_CODEC_PROTOBUF_RENDER_H_

#include "base/bytes.h"
#include "google/protobuf/message_lite.h"
#include "proto/position.h"
#include "server/codec/encoding.h"
#include "server/codec/publish_outcome.h"

namespace hawser::protobuf {

// Renders each event as a whole ServerFrame. Any number of those, end to end, are one too.
const Encoding& ServerFrames();

Bytes Serialize(const google::protobuf::MessageLite& message);

Bytes RenderPublishResponse(const PublishOutcome& outcome);

}  // namespace hawser::protobuf

#endif  // HAWSER_SERVER_CODEC_PROTOBUF_RENDER_H_
