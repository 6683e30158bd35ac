#include "base/grpc_status.h"

#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "base/status.h"

namespace hawser {
namespace {

// What gRPC says of the usual mistakes in connecting, and what they are.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kHints = {{
    {"Socket closed", "does it need TLS, or a client certificate?"},
    {"wrong version number", "it does not speak TLS"},
    {"certificate verify failed", "its certificate is not from a trusted authority"},
    {"Failed parsing HTTP/2", "it is not a gRPC port"},
}};

}  // namespace

absl::Status StatusOfCall(const grpc::Status& status) {
  std::string message = status.error_message();
  if (status.error_code() == grpc::UNIMPLEMENTED && message.empty()) {
    return absl::UnimplementedError(std::string(kNoSuchService));
  }
  // gRPC puts three layers of preamble before "Connection refused".
  if (const size_t colon = message.rfind(": ");
      message.starts_with("failed to connect to all addresses") && colon != std::string::npos) {
    message.erase(0, colon + 2);
    for (const auto& [symptom, hint] : kHints) {
      if (message.contains(symptom)) message += fmt::format(" ({})", hint);
    }
  }
  return {static_cast<Code>(status.error_code()), message};
}

}  // namespace hawser
