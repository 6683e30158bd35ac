#ifndef HAWSER_PROTO_JSON_H_
#define HAWSER_PROTO_JSON_H_

#include <string>

#include "base/logging.h"
#include "google/protobuf/util/json_util.h"

namespace hawser {

// Protobuf's JSON mapping on one line, with the .proto file's field names and no field left out.
inline std::string ToJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.always_print_primitive_fields = true;
  options.preserve_proto_field_names = true;
  std::string json;
  HAWSER_CHECK(google::protobuf::util::MessageToJsonString(message, &json, options).ok());
  return json;
}

}  // namespace hawser

#endif  // HAWSER_PROTO_JSON_H_
