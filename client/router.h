#ifndef HAWSER_CLIENT_ROUTER_H_
#define HAWSER_CLIENT_ROUTER_H_

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/string_map.h"
#include "client/events.h"
#include "proto/pattern_tree.h"
#include "proto/position.h"

namespace hawser::client {

// A user's handlers, behind a switch. It is shared because a handler may remove its own listener.
class Listener {
 public:
  explicit Listener(Handlers handlers) : handlers_(std::move(handlers)) {}

  void OnMessage(const Message& message) const { Call(handlers_.on_message, message); }
  void OnGap(std::string_view topic) const { Call(handlers_.on_gap, Gap{topic}); }
  void OnPresence(const PresenceChange& change) const { Call(handlers_.on_presence, change); }
  void OnTransmission(std::string_view data) const { Call(handlers_.on_transmission, data); }
  void OnCaughtUp() const {
    if (!muted_ && handlers_.on_caught_up) handlers_.on_caught_up();
  }

  // After either, nothing more is called.
  void Mute() { muted_ = true; }
  void End(const absl::Status& cause) {
    Call(handlers_.on_end, cause);
    Mute();
  }

 private:
  template <typename Handler, typename Argument>
  void Call(const Handler& handler, const Argument& argument) const {
    if (!muted_ && handler) handler(argument);
  }

  const Handlers handlers_;
  bool muted_ = false;
};

// Takes each message to its listeners, and keeps the cursor of each literal topic that has any:
// one, however many listeners, as the broker does. It belongs to the loop's thread. Handlers may
// call Remove.
class Router {
 public:
  // `start` becomes the cursor if `pattern` is a literal topic that has none.
  void Add(std::string_view pattern, std::shared_ptr<Listener> listener, Position start);
  void Remove(std::string_view pattern, const std::shared_ptr<Listener>& listener);

  // REQUIRES: the topic has a listener.
  Position cursor(std::string_view topic) const { return topics_.find(topic)->second.cursor; }

  // Tells the listener when the topic's replay has come to that offset. REQUIRES: it has been
  // added.
  void AwaitHead(std::string_view topic, std::shared_ptr<Listener> listener, uint64_t head);

  // A message that is ahead of the cursor is preceded by a gap. One that is behind it is dropped.
  void Deliver(const Message& message);
  // Reports a gap, after which the topic's messages follow `position`.
  void Skip(std::string_view topic, Position position);

  void Tell(const PresenceChange& change);

  // Lets go of removed listeners. REQUIRES: not called from a handler.
  void Trim();

 private:
  using Listeners = std::vector<std::shared_ptr<Listener>>;

  struct Topic {
    Position cursor;
    Listeners listeners;
    // The broker has started it afresh in this other epoch, so its messages do not follow on.
    uint64_t foreign_epoch = 0;
    uint64_t head = 0;  // Where the replay ends that these wait for.
    Listeners catching_up;
  };

  // Messages come in runs on one topic, so the last lookup is kept. Changes only mark it stale,
  // which leaves a delivery in progress undisturbed.
  struct Route {
    bool stale = true;
    std::string topic;
    Topic* literal = nullptr;  // Null if only patterns match.
    Listeners listeners;
  };

  void FindRoute(std::string_view topic);
  // Takes those who have caught up, now that the cursor has moved.
  static Listeners TakeCaughtUp(Topic& topic);

  StringMap<Topic> topics_;
  PatternTree<std::shared_ptr<Listener>> patterns_;
  Route route_;
};

}  // namespace hawser::client

#endif  // HAWSER_CLIENT_ROUTER_H_
