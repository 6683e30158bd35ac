#ifndef HAWSER_PROTO_TRACEPARENT_H_
#define HAWSER_PROTO_TRACEPARENT_H_

#include <string_view>

#include "absl/status/status.h"

namespace hawser {

// Accepts what W3C Trace Context allows in the header `traceparent`, up to 128 bytes.
absl::Status ValidateTraceparent(std::string_view text);

}  // namespace hawser

#endif  // HAWSER_PROTO_TRACEPARENT_H_
