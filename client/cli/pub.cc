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

// Publishes the command's messages, and counts their outcomes. Any thread may read those.
class Publisher {
 public:
  explicit Publisher(const PubOptions& options)
      : options_(options), headers_(options.headers.begin(), options.headers.end()) {}

  absl::Status PublishAll(client::Client& client) {
    if (options_.message) return Publish(client, *options_.message);
    LineReader reader(client.max_message_size(), options_.raw);
    while (!reader.at_end() && counts(client).failed == 0) {
      if (!reader.WaitForInput(kInputPause)) HAWSER_RETURN_IF_ERROR(Flush(client));
      HAWSER_RETURN_IF_ERROR(
          reader.Read([&](std::string_view line) { return Publish(client, line); }));
    }
    return absl::OkStatus();
  }

  absl::Status Flush(client::Client& client) {
    HAWSER_RETURN_IF_ERROR(client.Flush());
    return first_failure_;  // The client's thread has done with it.
  }

  client::PublishCounts counts(const client::Client& client) const {
    return options_.key ? client::PublishCounts{acknowledged_, failed_} : client.publish_counts();
  }
  uint64_t duplicates() const { return duplicates_; }

 private:
  absl::Status Publish(client::Client& client, std::string_view data) {
    if (!options_.key) return client.Publish(options_.topic, data, headers_);
    const std::string key =
        options_.message ? *options_.key : fmt::format("{}/{}", *options_.key, ++lines_);
    return client.PublishWithKey(key, options_.topic, data, headers_,
                                 [this](const absl::StatusOr<client::Published>& outcome) {
                                   first_failure_.Update(outcome.status());
                                   ++(outcome.ok() ? acknowledged_ : failed_);
                                   if (outcome.ok() && outcome->duplicate) ++duplicates_;
                                 });
  }

  const PubOptions& options_;
  const std::vector<client::Header> headers_;
  uint64_t lines_ = 0;
  // Of the messages that have a key.
  absl::Status first_failure_;
  std::atomic<uint64_t> acknowledged_ = 0;
  std::atomic<uint64_t> failed_ = 0;
  std::atomic<uint64_t> duplicates_ = 0;
};

std::string Count(uint64_t messages) {
  return fmt::format("{} {}", messages, messages == 1 ? "message was" : "messages were");
}

}  // namespace

ExitCode Pub(const client::Endpoint& endpoint, const PubOptions& options) {
  if (const absl::Status status = ValidateTopic(options.topic); !status.ok()) {
    return Fail(status, ExitCode::kUsage);
  }
  if (options.key && options.key->empty()) {
    return Fail(absl::InvalidArgumentError("--key is empty"), ExitCode::kUsage);
  }
  Publisher publisher(options);
  // If a lost connection takes messages with it, going on would only publish beyond the hole.
  std::atomic<client::Client*> open = nullptr;
  const auto stop_at_hole = [&](client::State state, const absl::Status& /*cause*/) {
    client::Client* const client = open;
    if (state != client::State::kClosed && client && publisher.counts(*client).failed > 0) {
      client->Close();
    }
  };
  const auto connected = client::Client::Connect({.endpoint = endpoint, .on_state = stop_at_hole});
  if (!connected.ok()) return Fail(connected.status());
  client::Client& client = **connected;
  open = &client;

  absl::Status status = publisher.PublishAll(client);
  // Being cancelled by stop_at_hole is only the consequence of what Flush has to tell.
  const absl::Status flushed = publisher.Flush(client);
  if (!flushed.ok() && (status.ok() || absl::IsCancelled(status))) status = flushed;
  if (publisher.duplicates() > 0) {
    Say(fmt::format("duplicate: {} published before, and not again",
                    Count(publisher.duplicates())));
  }
  if (status.ok()) return ExitCode::kSuccess;

  Say(MessageOf(status));
  Say(fmt::format("{} acknowledged", Count(publisher.counts(client).acknowledged)));
  return ExitCode::kFailure;
}

}  // namespace hawser::cli
