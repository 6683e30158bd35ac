#ifndef HAWSER_CLIENT_CLIENT_H_
#define HAWSER_CLIENT_CLIENT_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/events.h"
#include "client/options.h"
#include "proto/position.h"

namespace hawser::client {

class Connection;

enum class SubscriptionId : uint64_t {};

struct JoinRequest {
  std::string channel;
  std::map<std::string, std::string> params;
  // Names the instance in Perform and Leave. Empty means the channel's name.
  std::string handle;
};

// What an action can carry besides its data.
struct ActionOptions {
  // A W3C traceparent, for the handler, its backend and the broker's log of slow commands.
  std::string traceparent;
  // For the handler or its backend, to recognize an action that you perform again.
  std::string idempotency_key;
};

// The outcome of a publish that has a key.
struct Published {
  Position position;
  // It had been published before, at that position: by an earlier call, or by this one's first try.
  bool duplicate = false;
};

// What has become of the publishes that had no callback.
struct PublishCounts {
  uint64_t acknowledged = 0;
  uint64_t failed = 0;
};

// A connection to a broker that comes back by itself when it is lost, resumes each topic and
// pattern where it left off, and reports a Gap wherever it cannot.
//
// Any thread may call any method. Callbacks run one at a time on the client's own thread, in the
// order of the broker's events, and must not throw. The methods marked "Blocks" return
// FAILED_PRECONDITION there, since they would wait for themselves.
//
// Commands run in the order issued and at most once. A publish that a lost connection leaves
// unanswered is sent again, and lands exactly once. It fails with UNKNOWN only if the broker cannot
// know, as after a lone broker's restart, or is not reached again. Any other unanswered command
// fails with UNKNOWN: it may have run. One that certainly did not run waits for the reconnect, and
// fails with UNAVAILABLE if that takes longer than Options::offline_timeout. A failure does not
// hold back later commands.
class Client {
 public:
  using PublishCallback = std::function<void(const absl::StatusOr<Position>&)>;
  using KeyedCallback = std::function<void(const absl::StatusOr<Published>&)>;
  using PerformCallback = std::function<void(absl::StatusOr<std::string>)>;

  // Makes one attempt, and returns when the broker has welcomed the client or the attempt failed.
  static absl::StatusOr<std::unique_ptr<Client>> Connect(Options options);

  // Closes. REQUIRES: not called from a callback.
  ~Client();

  // Queues a copy of the message, first waiting for room (Options::max_unanswered_bytes) unless it
  // is called from a callback. An error means that nothing was queued. Otherwise the outcome goes
  // to `done`, exactly once, or if there is none to Flush, which is much cheaper.
  absl::Status Publish(std::string_view topic, std::string_view data, Headers headers = {},
                       PublishCallback done = nullptr);

  // The same, but nothing is published if this sender has used the key on that topic within the
  // broker's --dedupe-window. That is for repeats by another client, such as after a crash.
  absl::Status PublishWithKey(std::string_view key, std::string_view topic, std::string_view data,
                              Headers headers = {}, KeyedCallback done = nullptr);

  // Blocks until every command issued so far has its outcome. Returns the first failure, since the
  // previous Flush, of a publish that had no callback.
  absl::Status Flush();

  // Blocks until the broker has subscribed, so whatever is published afterwards is delivered.
  // Handlers may run before it returns. Subscriptions may overlap, and each gets every message.
  // A topic that this client is already receiving is not replayed: a pattern passes it over, and if
  // that leaves nothing, any `start` but FromNow is an error. A Position needs a literal topic, and
  // a Cursor a pattern. `presence` needs a literal topic, and makes Handlers::on_presence be
  // called.
  absl::StatusOr<SubscriptionId> Subscribe(std::string_view pattern, Handlers handlers,
                                           Start start = FromNow(),
                                           Presence presence = Presence::kNone);

  // Where a subscription to a pattern has come to, as of the last whole frame. Another client can
  // start from there. Nothing if it has ended, or is no pattern.
  std::optional<Cursor> CursorOf(SubscriptionId id);

  // No handler of the subscription starts after this returns. It does not wait for the broker, but
  // on another thread it waits for the running callback, so hold no lock that a callback takes.
  void Unsubscribe(SubscriptionId id);

  // Blocks until the channel has accepted or rejected the instance. Handlers may run before it
  // returns. After a reconnect the instance is joined afresh, with the same params.
  absl::Status Join(JoinRequest request, Handlers handlers);

  // Blocks until the action has run, and returns its result.
  absl::StatusOr<std::string> Perform(std::string_view handle, std::string_view action,
                                      std::string_view data = {},
                                      const ActionOptions& options = {});

  // Queues the action as Publish queues a message. Unless it returns an error, `done` is called.
  absl::Status Perform(std::string_view handle, std::string_view action, std::string_view data,
                       PerformCallback done, const ActionOptions& options = {});

  // Ends a channel instance, on the same terms as Unsubscribe.
  void Leave(std::string_view handle);

  // Refuses new commands, gives the outstanding ones Options::close_timeout to be answered (none if
  // the connection is down), and fails the rest. No callback runs after it returns, except that
  // from a callback it only begins all this.
  void Close();

  PublishCounts publish_counts() const;

  // The broker's limit on the data and headers of one message, in bytes.
  size_t max_message_size() const;

 private:
  explicit Client(Options options);

  const std::unique_ptr<Connection> connection_;
};

}  // namespace hawser::client

#endif  // HAWSER_CLIENT_CLIENT_H_
