#ifndef HAWSER_SERVER_CODEC_PROTOBUF_FIELD_COUNT_H_
#define HAWSER_SERVER_CODEC_PROTOBUF_FIELD_COUNT_H_

#include <cstddef>
#include <string_view>

#include "google/protobuf/descriptor.h"

namespace hawser::protobuf {

// What Protobuf's parser would build from a message, at any depth.
struct FieldCount {
  size_t commands = 0;  // Elements of lists of messages.
  size_t entries = 0;   // Of maps, and unknown fields.
};

// Two bytes on the wire can take a hundred times that once parsed, so this counts without building
// anything. It stops at the first fault, as the parser would. REQUIRES: the type does not hold
// itself.
FieldCount CountFields(std::string_view bytes, const google::protobuf::Descriptor& type);

}  // namespace hawser::protobuf

#endif  // HAWSER_SERVER_CODEC_PROTOBUF_FIELD_COUNT_H_
