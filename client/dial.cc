#include "client/dial.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "base/file.h"
#include "base/grpc_status.h"
#include "base/status.h"
#include "base/text.h"
#include "base/tls_files.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"
#include "grpcpp/support/channel_arguments.h"

namespace hawser::client {
namespace {

constexpr int kKeepaliveMilliseconds = 10 * 60 * 1000;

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

absl::StatusOr<std::string> TokenOf(const Endpoint& endpoint) {
  if (!endpoint.token) return "";
  absl::StatusOr<std::string> token = endpoint.token();
  HAWSER_RETURN_IF_ERROR(token.status());
  absl::StripAsciiWhitespace(&*token);
  if (std::ranges::all_of(*token, absl::ascii_isgraph)) return token;
  return absl::InvalidArgumentError("the token is not one word of printable ASCII");
}

bool CanRenew(const Endpoint& endpoint) {
  return endpoint.token || std::ranges::none_of(endpoint.metadata, [](const auto& entry) {
           return absl::AsciiStrToLower(entry.first) == "authorization";
         });
}

absl::StatusOr<CallSetup> Dial(const Endpoint& endpoint) {
  CallSetup setup;
  for (const auto& [key, value] : endpoint.metadata)
    setup.metadata.emplace_back(absl::AsciiStrToLower(key), value);
  if (endpoint.token) {
    const absl::StatusOr<std::string> token = TokenOf(endpoint);
    HAWSER_RETURN_IF_ERROR(token.status());
    setup.metadata.emplace_back("authorization", "Bearer " + *token);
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
  setup.channel = grpc::CreateCustomChannel(endpoint.address, *credentials, arguments);
  return setup;
}

absl::Status FromGrpc(const grpc::Status& status) {
  absl::Status failure = StatusOfCall(status);
  if (MessageOf(failure) != kNoSuchService) return failure;
  return Error(failure.code(), "{}; is it the broker's other listener?", kNoSuchService);
}

}  // namespace hawser::client
