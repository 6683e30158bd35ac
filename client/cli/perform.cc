#include <string>

#include "client/cli/commands.h"
#include "client/client.h"

namespace hawser::cli {

ExitCode Perform(const client::Endpoint& endpoint, const PerformOptions& options) {
  // Transmissions are printed as they come. The client's thread has it until Close.
  absl::Status output;
  const auto print = [&](std::string_view data) {
    if (output.ok()) output = WriteOutput(std::string(data) + '\n');
  };

  const auto connected = client::Client::Connect({.endpoint = endpoint});
  if (!connected.ok()) return Fail(connected.status());
  client::Client& client = **connected;

  client::JoinRequest request = {.channel = options.channel};
  for (const auto& [name, value] : options.params) request.params[name] = value;
  if (const absl::Status status = client.Join(request, {.on_transmission = print}); !status.ok()) {
    return Fail(status);
  }
  const absl::StatusOr<std::string> result =
      client.Perform(options.channel, options.action, options.data,
                     client::ActionOptions{options.traceparent, options.key});
  client.Close();
  if (!result.ok()) return Fail(result.status());
  if (!result->empty()) print(*result);
  return ExitAfter(output);
}

}  // namespace hawser::cli
