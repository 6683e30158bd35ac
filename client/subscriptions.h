#ifndef HAWSER_CLIENT_SUBSCRIPTIONS_H_
#define HAWSER_CLIENT_SUBSCRIPTIONS_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "base/string_map.h"
#include "client/batch.h"
#include "client/client.h"
#include "client/command_queue.h"
#include "client/pattern_cursors.h"
#include "client/restore_timer.h"
#include "client/router.h"

namespace hawser::client {

// The user's subscriptions. Those with the same pattern are one subscription to the broker. It
// belongs to the loop's thread. Handlers may call Remove.
class Subscriptions {
 public:
  using Callback = std::function<void(absl::StatusOr<SubscriptionId>)>;

  Subscriptions(CommandQueue& commands, Router& router, RestoreTimer& timer)
      : commands_(commands), router_(router), timer_(timer) {}

  void Add(std::string_view pattern, const Start& start, Presence presence, Handlers handlers,
           Callback done);
  void Remove(SubscriptionId id);

  // Says that there is a new stream, which has none of the subscriptions.
  void Lose();
  // The commands that bring back those which the broker lacks.
  std::vector<Request> RestoreTopics();
  std::vector<Request> RestorePatterns();

  void OnCursor(const v1::Cursor& cursor) { cursors_.OnCursor(cursor.pattern(), cursor.value()); }
  void OnCaughtUp(const std::string& pattern);
  std::optional<Cursor> CursorOf(SubscriptionId id) const;

  void OnGap(const std::string& pattern);
  void OnRevoked(const std::string& pattern, const absl::Status& cause);
  void EndAll(const absl::Status& cause);

 private:
  struct Subscription {
    std::string pattern;
    std::shared_ptr<Listener> listener;
    Presence presence;
    bool confirmed = false;  // Until then its own command is in the queue, and it gets nothing.
    bool caught_up = false;  // On this stream, if it is a pattern.
  };

  std::vector<SubscriptionId> Confirmed(std::string_view pattern) const;
  // With the largest part in presence that any subscription to the pattern has.
  v1::Command SubscribeCommand(std::string_view pattern, const Start& start) const;
  // Tells those subscribed with exactly this pattern.
  void ReportGap(const std::string& pattern);
  // Sees to it that a subscription to a literal topic is told when it has caught up.
  void AwaitHead(SubscriptionId id, const v1::Reply& reply);
  Request Restore(const std::string& pattern, const Start& start);
  void OnRestored(const std::string& pattern, const Start& start, const absl::Status& status,
                  const v1::Reply& reply);
  void End(SubscriptionId id, const absl::Status& cause);

  CommandQueue& commands_;
  Router& router_;
  RestoreTimer& timer_;
  uint64_t last_id_ = 0;
  absl::flat_hash_map<SubscriptionId, Subscription> by_id_;
  StringMap<std::vector<SubscriptionId>> by_pattern_;
  // What the broker lacks and is not being asked for, and whether it can go on from the cursor.
  StringMap<bool> away_;
  PatternCursors cursors_;
};

}  // namespace hawser::client

#endif  // HAWSER_CLIENT_SUBSCRIPTIONS_H_
