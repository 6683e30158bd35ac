#include <chrono>
#include <optional>

#include "absl/strings/str_join.h"
#include "base/file.h"
#include "base/status.h"
#include "client/cli/commands.h"
#include "client/cli/table.h"
#include "client/dial.h"
#include "hawser/v1/broker.grpc.pb.h"

namespace hawser::cli {
namespace {

// Connects with the token and offers it again, which has the broker say what it grants. Returns all
// of the broker's events.
absl::StatusOr<v1::ServerFrame> Present(client::Endpoint endpoint) {
  if (!endpoint.token) endpoint.token = [] { return ReadTextFile("/dev/stdin"); };
  const absl::StatusOr<std::string> token = client::TokenOf(endpoint);
  HAWSER_RETURN_IF_ERROR(token.status());
  if (token->empty()) {
    return absl::InvalidArgumentError(
        "give the token by --token-file, $HAWSER_TOKEN or standard input");
  }
  if (token->size() > kMaxTokenSize) return TokenTooLarge(token->size());
  endpoint.token = [&] { return *token; };  // A pipe can be read only once.
  const absl::StatusOr<client::CallSetup> setup = client::Dial(endpoint);
  HAWSER_RETURN_IF_ERROR(setup.status());

  grpc::ClientContext context;
  setup->Prepare(context);
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(30));
  v1::Broker::Stub stub(setup->channel);
  const auto stream = stub.Open(&context);
  v1::ClientFrame request;
  request.add_commands()->mutable_authenticate()->set_token(*token);
  stream->WriteLast(request, {});
  v1::ServerFrame all;
  for (v1::ServerFrame frame; stream->Read(&frame);) all.MergeFrom(frame);
  const absl::Status status = client::FromGrpc(stream->Finish());
  if (!all.events().empty()) return all;
  return Error(Code::kUnavailable, "cannot connect to {}: {}", endpoint.address, MessageOf(status));
}

std::string ListOf(const google::protobuf::RepeatedPtrField<std::string>& names) {
  return names.empty() ? "-" : absl::StrJoin(names, "  ");
}

}  // namespace

ExitCode Inspect(const client::Endpoint& endpoint) {
  const absl::StatusOr<v1::ServerFrame> answer = Present(endpoint);
  if (!answer.ok()) return Fail(answer.status());
  const v1::Event& first = answer->events(0);
  if (!first.has_welcome()) {
    WriteOutput(FormatTable({{"admitted", "no"}, {"because", first.goodbye().reason()}}))
        .IgnoreError();
    return ExitCode::kFailure;
  }
  const v1::Welcome& welcome = first.welcome();
  const auto left = static_cast<double>(welcome.expires_in_ms());
  std::vector<Row> rows = {{"admitted", "yes"},
                           {"identity", welcome.identity().empty() ? "-" : welcome.identity()},
                           {"expires", left == 0 ? "never" : "in " + FormatSeconds(left / 1000)}};
  for (const v1::Event& event : answer->events()) {
    if (event.reply().has_error())
      rows.push_back({"grants", "not known: " + event.reply().error().message()});
    if (!event.has_authenticated()) continue;
    const v1::Authenticated& access = event.authenticated();
    rows.insert(rows.end(), {{"publish", ListOf(access.publish())},
                             {"subscribe", ListOf(access.subscribe())},
                             {"channels", ListOf(access.channels())},
                             {"admin", access.admin() ? "yes" : "no"}});
  }
  return ExitAfter(WriteOutput(FormatTable(std::move(rows))));
}

}  // namespace hawser::cli
