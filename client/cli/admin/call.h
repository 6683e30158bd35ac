#ifndef HAWSER_CLIENT_CLI_ADMIN_CALL_H_
#define HAWSER_CLIENT_CLI_ADMIN_CALL_H_

#include <chrono>

#include "absl/status/statusor.h"
#include "base/status.h"
#include "client/dial.h"
#include "hawser/v1/admin.grpc.pb.h"

namespace hawser::cli {

template <typename Request, typename Response>
using AdminMethod = grpc::Status (v1::Admin::Stub::*)(grpc::ClientContext*, const Request&,
                                                      Response*);

// Makes one call to the admin service, on a connection of its own.
template <typename Request, typename Response>
absl::StatusOr<Response> CallAdmin(const client::Endpoint& endpoint,
                                   AdminMethod<Request, Response> method, const Request& request) {
  const absl::StatusOr<client::CallSetup> setup = client::Dial(endpoint);
  HAWSER_RETURN_IF_ERROR(setup.status());
  grpc::ClientContext context;
  setup->Prepare(context);
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(5));
  v1::Admin::Stub stub(setup->channel);
  Response response;
  absl::Status status = client::FromGrpc((stub.*method)(&context, request, &response));
  if (status.ok()) return response;
  if (absl::IsUnimplemented(status)) {
    return Error(status.code(), "{} has no admin service; give the broker's --admin-listen address",
                 endpoint.address);
  }
  if (absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status)) {
    return Error(status.code(), "cannot reach the admin service at {}: {}", endpoint.address,
                 MessageOf(status));
  }
  return status;
}

}  // namespace hawser::cli

#endif  // HAWSER_CLIENT_CLI_ADMIN_CALL_H_
