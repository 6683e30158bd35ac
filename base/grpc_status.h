#ifndef HAWSER_BASE_GRPC_STATUS_H_
#define HAWSER_BASE_GRPC_STATUS_H_

#include <string_view>

#include "absl/status/status.h"
#include "grpcpp/support/status.h"

namespace hawser {

// What StatusOfCall says of a port that serves something else, where gRPC says nothing.
inline constexpr std::string_view kNoSuchService = "it does not have that service";

// The failure of an outgoing call. One to connect is put in plain words, with its likely cause.
absl::Status StatusOfCall(const grpc::Status& status);

}  // namespace hawser

#endif  // HAWSER_BASE_GRPC_STATUS_H_
