#include "client/dial.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "base/file.h"
#include "base/status.h"
#include "base/text.h"
#include "base/tls_files.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"
#include "grpcpp/support/channel_arguments.h"

namespace hawser::client {
namespace {

constexpr int kKeepaliveMilliseconds = 10 * 60 * 1000;

// What gRPC says of the usual mistakes in connecting, and what they are.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kHints = {{
    {"Socket closed", "does it need TLS, or a client certificate?"},
    {"wrong version number", "it does not speak TLS"},
    {"certificate verify failed", "its certificate is not from a trusted authority"},
    {"Failed parsing HTTP/2", "it is not a gRPC port"},
}};

bool IsKeyCharacter(char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.'; }

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> Credentials(
    const std::optional<Tls>& tls) {
  if (!tls) return grpc::InsecureChannelCredentials();
  const auto certificate = TextFile::Read(tls->cert_file);
  const auto key = TextFile::Read(tls->key_file);
  const auto authority = TextFile::Read(tls->ca_file);
  for (const auto* file : {&certificate, &key, &authority}) HAWSER_RETURN_IF_ERROR(file->status());
  const absl::StatusOr<TlsSet> set = TlsSet::From(*certificate, *key, *authority);
  HAWSER_RETURN_IF_ERROR(set.status());
  return grpc::SslCredentials({set->authority, set->key, set->certificate});
}

}  // namespace

absl::Status ValidateEndpoint(const Endpoint& endpoint) {
  if (endpoint.address.empty()) {
    return absl::InvalidArgumentError("the broker's address is empty; give HOST:PORT");
  }
  if (endpoint.tls && endpoint.tls->cert_file.empty() != endpoint.tls->key_file.empty()) {
    return absl::InvalidArgumentError("a client certificate and its key go together");
  }
  for (const auto& [key, value] : endpoint.metadata) {
    if (key.empty() || !std::all_of(key.begin(), key.end(), IsKeyCharacter)) {
      return Error(Code::kInvalidArgument,
                   "metadata key {} must be made of letters, digits, '-', '_' and '.'",
                   Quoted(key));
    }
    if (!absl::AsciiStrToLower(key).ends_with("-bin") &&
        !std::all_of(value.begin(), value.end(), absl::ascii_isprint)) {
      return Error(Code::kInvalidArgument,
                   "the value of metadata {} is not printable ASCII; for other bytes, use a key "
                   "that ends in -bin",
                   Quoted(key));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Line> Dial(const Endpoint& endpoint) {
  Line line;
  for (const auto& [key, value] : endpoint.metadata)
    line.metadata.emplace_back(absl::AsciiStrToLower(key), value);
  if (endpoint.token) {
    absl::StatusOr<std::string> token = endpoint.token();
    HAWSER_RETURN_IF_ERROR(token.status());
    absl::StripAsciiWhitespace(&*token);
    if (!std::all_of(token->begin(), token->end(), absl::ascii_isgraph)) {
      return absl::InvalidArgumentError("the token is not one word of printable ASCII");
    }
    line.metadata.emplace_back("authorization", "Bearer " + *token);
  }
  const auto credentials = Credentials(endpoint.tls);
  HAWSER_RETURN_IF_ERROR(credentials.status());

  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // Heartbeats find a dead broker long before a ping would. But only with keepalive on does gRPC
  // set TCP_USER_TIMEOUT, without which a write to a frozen peer outlives even cancellation.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMilliseconds);
  arguments.SetMaxReceiveMessageSize(-1);  // The broker's own limits bound its frames.
  if (endpoint.tls && !endpoint.tls->server_name.empty())
    arguments.SetSslTargetNameOverride(endpoint.tls->server_name);
  line.channel = grpc::CreateCustomChannel(endpoint.address, *credentials, arguments);
  return line;
}

absl::Status FromGrpc(const grpc::Status& status) {
  std::string message = status.error_message();
  // gRPC puts three layers of preamble before "Connection refused".
  if (const size_t colon = message.rfind(": ");
      message.starts_with("failed to connect to all addresses") && colon != std::string::npos) {
    message.erase(0, colon + 2);
    for (const auto& [symptom, hint] : kHints) {
      if (message.find(symptom) != std::string::npos) message += fmt::format(" ({})", hint);
    }
  }
  if (message.empty() && status.error_code() == grpc::UNIMPLEMENTED) {
    message = "it does not have that service; is it the broker's other listener?";
  }
  return {static_cast<Code>(status.error_code()), message};
}

}  // namespace hawser::client
