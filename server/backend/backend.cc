#include "server/backend/backend.h"

#include "base/log.h"
#include "base/status.h"
#include "client/dial.h"

namespace hawser {

absl::StatusOr<std::unique_ptr<Backend>> Backend::Dial(std::string name, const std::string& address,
                                                       const Options& options) {
  constexpr std::string_view kTls = "tls://";
  client::Endpoint endpoint{address};
  if (address.starts_with(kTls)) {
    endpoint = {.address = address.substr(kTls.size()),
                .tls = client::Tls{options.backend_tls_ca, options.backend_tls_cert,
                                   options.backend_tls_key}};
  }
  if (!address.starts_with("unix:") && (endpoint.address.find(':') == std::string::npos ||
                                        endpoint.address.find('/') != std::string::npos)) {
    return absl::InvalidArgumentError(
        "a backend's address is HOST:PORT, tls://HOST:PORT or unix:PATH");
  }
  HAWSER_RETURN_IF_ERROR(client::ValidateEndpoint(endpoint));
  grpc::ChannelArguments arguments;
  // By default, a backend that was away for long would be tried only every two minutes.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 500);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  arguments.SetLoadBalancingPolicyName("round_robin");
  arguments.SetMaxReceiveMessageSize(static_cast<int>(options.frame_limit()));
  absl::StatusOr<client::Line> line = client::Dial(endpoint, arguments);
  HAWSER_RETURN_IF_ERROR(line.status());
  return std::unique_ptr<Backend>(
      new Backend(std::move(name), line->channel, options.backend_timeout));
}

absl::Status Backend::Explain(const grpc::Status& status) {
  Warn(status.error_code(), client::FromGrpc(status).ToString());
  switch (status.error_code()) {
    case grpc::UNAVAILABLE:
      return Error(Code::kUnavailable, "{} is unavailable; if the call reached it, it may have run",
                   name_);
    case grpc::DEADLINE_EXCEEDED:
      return Error(Code::kDeadlineExceeded,
                   "{} did not answer in time (--backend-timeout); the call may have run", name_);
    default:
      return Error(Code::kInternal, "{} failed; the broker's log has its error", name_);
  }
}

absl::Status Backend::Nonsense(const absl::Status& cause) {
  Warn(grpc::OK, MessageOf(cause));
  return Error(Code::kInternal, "{} gave an answer that cannot be used: {}", name_,
               MessageOf(cause));
}

void Backend::Warn(grpc::StatusCode code, std::string_view what) {
  Cell<Time>& next_warning = next_warnings_[code % next_warnings_.size()];
  const Time now = Clock::now();
  if (now < next_warning.Get()) return;
  next_warning.Set(now + std::chrono::seconds(5));
  Log(LogLevel::kWarning, "{}: {}", name_, what);
}

absl::Status Rejection(const v1::Error& error, absl::StatusCode by_default) {
  const bool known = error.code() > 0 && error.code() <= static_cast<int>(Code::kUnauthenticated);
  return {known ? static_cast<Code>(error.code()) : by_default,
          error.message().empty() ? "rejected" : error.message()};
}

}  // namespace hawser
