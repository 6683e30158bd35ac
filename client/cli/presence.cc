#include <cstdlib>
#include <set>

#include "base/status.h"
#include "base/text.h"
#include "client/cli/commands.h"
#include "client/cli/stop_latch.h"
#include "client/client.h"
#include "proto/topic.h"

namespace hawser::cli {
namespace {

// Keeps the list, so that the snapshot after a reconnect can be shown as changes too.
class Members {
 public:
  std::string Apply(const client::PresenceChange& change, bool with_signs) {
    Names came(change.joined.begin(), change.joined.end());
    Names went(change.left.begin(), change.left.end());
    if (change.snapshot) {
      for (const std::string& name : names_) {
        if (came.erase(name) == 0) went.insert(name);
      }
    }
    std::string text;
    for (const std::string& name : went) {
      names_.erase(name);
      text += '-' + Printable(name) + '\n';
    }
    for (const std::string& name : came) {
      names_.insert(name);
      text += (with_signs ? "+" : "") + Printable(name) + '\n';
    }
    return text;
  }

 private:
  using Names = std::set<std::string>;

  Names names_;
};

}  // namespace

ExitCode ShowPresence(const client::Endpoint& endpoint, const PresenceOptions& options) {
  if (const absl::Status status = ValidateTopic(options.topic); !status.ok())
    return Fail(status, ExitCode::kUsage);
  StopLatch stop([] { std::_Exit(static_cast<int>(ExitCode::kFailure)); });
  Members members;
  bool done = false;
  const auto on_presence = [&](const client::PresenceChange& change) {
    if (std::exchange(done, !options.watch)) return;
    const absl::Status written = WriteOutput(members.Apply(change, options.watch));
    if (done || !written.ok()) stop.Stop(written);
  };
  const auto client = client::Client::Connect({.endpoint = endpoint});
  if (!client.ok()) return Fail(client.status());
  const auto subscribed = (*client)->Subscribe(
      options.topic,
      {.on_presence = on_presence, .on_end = [&](const absl::Status& cause) { stop.Stop(cause); }},
      FromNow(), Presence::kWatch);
  if (!subscribed.ok()) return Fail(subscribed.status());
  if (options.watch) Say("watching");
  return ExitAfter(stop.Wait());
}

}  // namespace hawser::cli
