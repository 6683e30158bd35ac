#ifndef HAWSER_BASE_GRPC_STATUS_H_
#define HAWSER_BASE_GRPC_STATUS_H_

#include "absl/status/status.h"
#include "grpcpp/support/status.h"

namespace hawser {

// The failure of an outgoing call. One to connect is put in plain words, with its likely cause.
absl::Status StatusOfCall(const grpc::Status& status);

}  // namespace hawser

#endif  // HAWSER_BASE_GRPC_STATUS_H_
