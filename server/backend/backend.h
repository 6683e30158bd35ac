#ifndef HAWSER_SERVER_BACKEND_BACKEND_H_
#define HAWSER_SERVER_BACKEND_BACKEND_H_

#include <array>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "base/clock.h"
#include "hawser/v1/backend.grpc.pb.h"
#include "metrics/instruments.h"
#include "server/options.h"

namespace hawser {

// The broker's line to one ChannelBackend service. Any thread may call it, and waits for the
// answer.
class Backend {
 public:
  using Stub = v1::ChannelBackend::Stub;

  // `address` is HOST:PORT, tls://HOST:PORT or unix:PATH. Errors call the backend `name`.
  static absl::StatusOr<std::unique_ptr<Backend>> Dial(std::string name, const std::string& address,
                                                       const Options& options);

  // Calls once, and gives up at `deadline` or after --backend-timeout. An error is fit for a
  // client: what the backend said, which may be an exception's text, goes only to the log.
  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                             Response*),
                                const Request& request, Time deadline = Time::max()) {
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + (Deadline(deadline) - Clock::now()));
    Response response;
    const grpc::Status status = (stub_.*method)(&context, request, &response);
    if (!status.ok()) return Explain(status);
    return response;
  }

  Time Deadline(Time at_latest) const { return std::min(at_latest, Clock::now() + timeout_); }

  // The error for an answer that arrived but cannot be acted on.
  absl::Status Nonsense(const absl::Status& cause);

 private:
  Backend(std::string name, const std::shared_ptr<grpc::ChannelInterface>& channel,
          Duration timeout)
      : name_(std::move(name)), timeout_(timeout), stub_(channel) {}

  absl::Status Explain(const grpc::Status& status);
  // Once in a while for each code.
  void Warn(grpc::StatusCode code, std::string_view what);

  const std::string name_;
  const Duration timeout_;
  Stub stub_;
  std::array<Cell<Time>, grpc::UNAUTHENTICATED + 1> next_warnings_;
};

// The status of a backend's `reject`.
absl::Status Rejection(const v1::Error& error, absl::StatusCode by_default);

}  // namespace hawser

#endif  // HAWSER_SERVER_BACKEND_BACKEND_H_
