#include <chrono>
#include <cstdlib>
#include <string>

#include "base/status.h"
#include "base/string_map.h"
#include "base/text.h"
#include "client/cli/commands.h"
#include "client/cli/message_json.h"
#include "client/cli/stop_latch.h"
#include "client/client.h"
#include "proto/topic.h"

namespace hawser::cli {
namespace {

constexpr size_t kFlushSize = 64 * kKiB;

// Turns the client's events into output. It belongs to the client's thread until the client closes.
class Printer {
 public:
  Printer(const SubOptions& options, StopLatch& stop) : options_(options), stop_(stop) {}

  bool saw_gap() const { return saw_gap_; }
  const absl::Status& output_status() const { return output_status_; }

  void OnMessage(const client::Message& message) {
    if (done() || IsRepeat(message)) return;
    if (options_.json) {
      AppendJson(message, buffer_);
    } else {
      buffer_ += message.data;
    }
    buffer_ += '\n';
    ++printed_;
    if (buffer_.size() >= kFlushSize) Flush();
  }

  void OnGap(const client::Gap& gap) {
    if (done()) return;
    Flush();
    saw_gap_ = true;
    Say(fmt::format("gap: messages on {} may have been missed", Quoted(gap.topic)));
  }

  void OnState(client::State state, const absl::Status& cause) {
    if (state == client::State::kReconnecting) {
      Say(fmt::format("connection lost: {}; reconnecting", MessageOf(cause)));
      was_lost_ = true;
    } else if (state == client::State::kConnected && was_lost_) {
      Say("reconnected");
    }
  }

  void Flush() {
    if (output_status_.ok()) output_status_ = WriteOutput(buffer_);
    buffer_.clear();
    if (done()) stop_.Stop(absl::OkStatus());
  }

 private:
  bool done() const { return printed_ == options_.count || !output_status_.ok(); }

  // A message that several patterns match is handed to each in turn, with nothing in between.
  bool IsRepeat(const client::Message& message) {
    if (options_.patterns.size() == 1) return false;
    if (message.position == last_position_ && message.topic == last_topic_) return true;
    last_position_ = message.position;
    last_topic_ = message.topic;
    return false;
  }

  const SubOptions& options_;
  StopLatch& stop_;
  std::string buffer_;
  absl::Status output_status_;
  uint64_t printed_ = 0;
  Position last_position_;
  std::string last_topic_;
  bool saw_gap_ = false;
  bool was_lost_ = false;
};

absl::Status Validate(const SubOptions& options) {
  for (const std::string& pattern : options.patterns) {
    HAWSER_RETURN_IF_ERROR(ValidatePattern(pattern));
    if ((options.last || options.presence) && HasWildcard(pattern)) {
      return Error(Code::kInvalidArgument, "{} needs literal topics, but {} has a wildcard",
                   options.last ? "--last" : "--presence", Quoted(pattern));
    }
  }
  return absl::OkStatus();
}

// Prints until there is a reason to stop, and returns it with the client closed.
absl::Status Follow(const client::Endpoint& endpoint, const SubOptions& options, Printer& printer,
                    StopLatch& stop) {
  const auto client = client::Client::Connect({
      .endpoint = endpoint,
      .close_timeout = std::chrono::seconds(1),
      .on_state = [&](auto state, const absl::Status& cause) { printer.OnState(state, cause); },
      .on_frame_end = [&] { printer.Flush(); },
  });
  HAWSER_RETURN_IF_ERROR(client.status());

  const client::Handlers handlers = {
      .on_message = [&](const client::Message& message) { printer.OnMessage(message); },
      .on_gap = [&](const client::Gap& gap) { printer.OnGap(gap); },
      .on_end = [&](const absl::Status& cause) { stop.Stop(cause); },
  };
  const Start start = options.last ? Start(Last{*options.last}) : Start(FromNow());
  StringSet seen;
  for (const std::string& pattern : options.patterns) {
    if (!seen.insert(pattern).second) continue;
    HAWSER_RETURN_IF_ERROR((*client)
                               ->Subscribe(pattern, handlers, start,
                                           options.presence ? Presence::kJoin : Presence::kNone)
                               .status());
  }
  Say("subscribed");
  return stop.Wait();
}

}  // namespace

ExitCode Sub(const client::Endpoint& endpoint, const SubOptions& options) {
  if (const absl::Status status = Validate(options); !status.ok()) {
    return Fail(status, ExitCode::kUsage);
  }
  StopLatch stop([] {
    Say("interrupted while waiting for the broker or for standard output to be read");
    std::_Exit(static_cast<int>(ExitCode::kFailure));
  });
  Printer printer(options, stop);
  absl::Status status = Follow(endpoint, options, printer, stop);
  if (!absl::IsCancelled(printer.output_status())) status.Update(printer.output_status());
  if (!status.ok()) return Fail(status);
  return printer.saw_gap() ? ExitCode::kGap : ExitCode::kSuccess;
}

}  // namespace hawser::cli
