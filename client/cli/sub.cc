#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <string>
#include <vector>

#include "absl/time/time.h"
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
  Printer(const SubOptions& options, size_t subscriptions, StopLatch& stop)
      : options_(options), stop_(stop), catching_up_(subscriptions) {}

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

  // To be called once for each subscription.
  void OnCaughtUp() {
    if (--catching_up_ > 0 || options_.no_follow || done()) return;
    Flush();
    if (options_.since || (options_.last && std::ranges::any_of(options_.patterns, HasWildcard)))
      Say("caught up");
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
  bool done() const {
    return printed_ == options_.count || !output_status_.ok() ||
           (options_.no_follow && catching_up_ == 0);
  }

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
  size_t catching_up_;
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
    if (options.presence && HasWildcard(pattern)) {
      return Error(Code::kInvalidArgument, "--presence needs literal topics, but {} has a wildcard",
                   Quoted(pattern));
    }
  }
  if (options.no_follow && !options.last && !options.since) {
    return absl::InvalidArgumentError("--no-follow needs --last or --since");
  }
  return absl::OkStatus();
}

// Each once. A topic that already flows cannot be replayed, so literal topics come first, and a
// pattern that another covers is left out.
std::vector<std::string> SubscriptionsFor(std::vector<std::string> patterns) {
  StringSet seen;
  std::erase_if(patterns, [&](const std::string& pattern) { return !seen.insert(pattern).second; });
  const auto with_wildcards = std::ranges::stable_partition(patterns, std::not_fn(HasWildcard));
  const std::vector<std::string> all(with_wildcards.begin(), with_wildcards.end());
  std::erase_if(patterns, [&](const std::string& pattern) {
    return HasWildcard(pattern) && std::ranges::any_of(all, [&](const std::string& other) {
             return other != pattern && Covers(other, pattern);
           });
  });
  return patterns;
}

// Prints until there is a reason to stop, and returns it with the client closed.
absl::Status Follow(const client::Endpoint& endpoint, const SubOptions& options,
                    const std::vector<std::string>& patterns, Printer& printer, StopLatch& stop) {
  const auto client = client::Client::Connect({
      .endpoint = endpoint,
      .close_timeout = std::chrono::seconds(1),
      .on_state = [&](auto state, const absl::Status& cause) { printer.OnState(state, cause); },
      .on_frame_end = [&] { printer.Flush(); },
  });
  HAWSER_RETURN_IF_ERROR(client.status());

  client::Handlers handlers = {
      .on_message = [&](const client::Message& message) { printer.OnMessage(message); },
      .on_gap = [&](const client::Gap& gap) { printer.OnGap(gap); },
      .on_end = [&](const absl::Status& cause) { stop.Stop(cause); },
  };
  Start start = FromNow();
  if (options.last) start = Last{*options.last};
  if (options.since) start = *options.since;
  for (const std::string& pattern : patterns) {
    handlers.on_caught_up = [&printer, first = true]() mutable {
      if (std::exchange(first, false)) printer.OnCaughtUp();
    };
    HAWSER_RETURN_IF_ERROR((*client)
                               ->Subscribe(pattern, handlers, start,
                                           options.presence ? Presence::kJoin : Presence::kNone)
                               .status());
  }
  Say("subscribed");
  return stop.Wait();
}

}  // namespace

absl::StatusOr<Since> ParseSince(std::string_view text) {
  if (const absl::StatusOr<Duration> ago = ParseDuration(text); ago.ok()) {
    return Since::UnixMilliseconds(UnixMilliseconds() - ToMilliseconds(*ago));
  }
  if (absl::Time time; absl::ParseTime(absl::RFC3339_full, std::string(text), &time, nullptr)) {
    return Since::UnixMilliseconds(absl::ToUnixMillis(time));
  }
  return Error(Code::kInvalidArgument,
               "{} is neither a duration, such as 10m, nor a time with its zone, such as "
               "2027-01-04T09:00:00Z",
               Quoted(text));
}

ExitCode Sub(const client::Endpoint& endpoint, const SubOptions& options) {
  if (const absl::Status status = Validate(options); !status.ok()) {
    return Fail(status, ExitCode::kUsage);
  }
  StopLatch stop([] {
    Say("interrupted while waiting for the broker or for standard output to be read");
    std::_Exit(static_cast<int>(ExitCode::kFailure));
  });
  const std::vector<std::string> patterns = SubscriptionsFor(options.patterns);
  Printer printer(options, patterns.size(), stop);
  absl::Status status = Follow(endpoint, options, patterns, printer, stop);
  if (!absl::IsCancelled(printer.output_status())) status.Update(printer.output_status());
  if (!status.ok()) return Fail(status);
  return printer.saw_gap() ? ExitCode::kGap : ExitCode::kSuccess;
}

}  // namespace hawser::cli
