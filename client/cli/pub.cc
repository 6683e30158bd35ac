#include <atomic>
#include <chrono>
#include <vector>

#include "base/status.h"
#include "client/cli/commands.h"
#include "client/cli/line_reader.h"
#include "client/client.h"
#include "proto/topic.h"

namespace hawser::cli {
namespace {

// Input that pauses for this long gives time to wait for the broker's verdict on what came before,
// so that a refusal is not kept back until the next line.
constexpr Duration kInputPause = std::chrono::milliseconds(50);

absl::Status PublishLines(client::Client& client, const PubOptions& options,
                          client::Headers headers) {
  LineReader reader(client.max_message_size(), options.raw);
  const auto publish = [&](std::string_view line) {
    return client.Publish(options.topic, line, headers);
  };
  while (!reader.at_end() && client.publish_counts().failed == 0) {
    if (!reader.WaitForInput(kInputPause)) HAWSER_RETURN_IF_ERROR(client.Flush());
    HAWSER_RETURN_IF_ERROR(reader.Read(publish));
  }
  return absl::OkStatus();
}

}  // namespace

ExitCode Pub(const client::Endpoint& endpoint, const PubOptions& options) {
  if (const absl::Status status = ValidateTopic(options.topic); !status.ok()) {
    return Fail(status, ExitCode::kUsage);
  }
  // If a lost connection takes messages with it, reconnecting would only publish beyond the hole.
  std::atomic<client::Client*> publisher = nullptr;
  const auto stop_at_hole = [&](client::State state, const absl::Status& /*cause*/) {
    client::Client* const client = publisher;
    if (state == client::State::kReconnecting && client && client->publish_counts().failed > 0) {
      client->Close();
    }
  };
  const auto connected = client::Client::Connect({.endpoint = endpoint, .on_state = stop_at_hole});
  if (!connected.ok()) return Fail(connected.status());
  client::Client& client = **connected;
  publisher = &client;

  const std::vector<client::Header> headers(options.headers.begin(), options.headers.end());
  absl::Status status = options.message ? client.Publish(options.topic, *options.message, headers)
                                        : PublishLines(client, options, headers);
  // Being cancelled by stop_at_hole is only the consequence of what Flush has to tell.
  const absl::Status flushed = client.Flush();
  if (!flushed.ok() && (status.ok() || absl::IsCancelled(status))) status = flushed;
  if (status.ok()) return ExitCode::kSuccess;

  Say(MessageOf(status));
  const uint64_t acknowledged = client.publish_counts().acknowledged;
  Say(fmt::format("{} {} acknowledged", acknowledged,
                  acknowledged == 1 ? "message was" : "messages were"));
  return ExitCode::kFailure;
}

}  // namespace hawser::cli
