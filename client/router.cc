#include "client/router.h"

#include <algorithm>

#include "proto/topic.h"

namespace hawser::client {

void Router::Add(std::string_view pattern, std::shared_ptr<Listener> listener, Position start) {
  route_.stale = true;
  if (HasWildcard(pattern)) {
    patterns_.Insert(pattern, std::move(listener));
  } else {
    Topic& topic = topics_.try_emplace(pattern, Topic{.cursor = start}).first->second;
    if (start.epoch != topic.cursor.epoch) topic.foreign_epoch = start.epoch;
    topic.listeners.push_back(std::move(listener));
  }
}

void Router::Remove(std::string_view pattern, const std::shared_ptr<Listener>& listener) {
  route_.stale = true;
  if (HasWildcard(pattern)) {
    patterns_.Erase(pattern, listener);
  } else if (const auto topic = topics_.find(pattern); topic != topics_.end()) {
    std::erase(topic->second.listeners, listener);
    if (topic->second.listeners.empty()) topics_.erase(topic);
  }
}

void Router::AwaitHead(std::string_view topic, std::shared_ptr<Listener> listener, uint64_t head) {
  Topic& state = topics_.find(topic)->second;
  state.head = head;
  if (!std::ranges::contains(state.catching_up, listener))
    state.catching_up.push_back(std::move(listener));
}

Router::Listeners Router::TakeCaughtUp(Topic& topic) {
  return topic.cursor.offset >= topic.head ? std::exchange(topic.catching_up, {}) : Listeners();
}

void Router::Deliver(const Message& message) {
  if (route_.stale || route_.topic != message.topic) FindRoute(message.topic);
  Listeners caught_up;
  if (Topic* topic = route_.literal) {
    const auto [epoch, offset] = message.position;
    // A pattern's replay may bring it again, if the topic's own subscription could not resume
    // first.
    if (epoch == topic->cursor.epoch && offset <= topic->cursor.offset) return;
    // The broker announces the holes that it knows of. It cannot know of one when, on rejoining,
    // a channel starts a topic afresh that another instance was about to resume.
    const Position last = std::exchange(topic->cursor, message.position);
    if (!topic->catching_up.empty()) caught_up = TakeCaughtUp(*topic);
    // After a failover of Redis, the offsets go on under a new epoch.
    const bool forked = offset == last.offset + 1 && epoch != topic->foreign_epoch;
    if (epoch == last.epoch ? offset > last.offset + 1 : !forked) {
      for (const auto& listener : route_.listeners) listener->OnGap(message.topic);
    }
  }
  for (const auto& listener : route_.listeners) listener->OnMessage(message);
  for (const auto& listener : caught_up) listener->OnCaughtUp();
}

void Router::Skip(std::string_view topic, Position position) {
  FindRoute(topic);
  Listeners caught_up;
  if (route_.literal != nullptr) {
    route_.literal->cursor = position;
    caught_up = TakeCaughtUp(*route_.literal);
  }
  for (const auto& listener : route_.listeners) listener->OnGap(topic);
  for (const auto& listener : caught_up) listener->OnCaughtUp();
}

void Router::Tell(const PresenceChange& change) {
  const auto topic = topics_.find(change.topic);
  if (topic == topics_.end()) return;
  for (const auto& listener : Listeners(topic->second.listeners)) listener->OnPresence(change);
}

void Router::Trim() {
  if (route_.stale) route_.listeners.clear();
}

void Router::FindRoute(std::string_view topic) {
  route_.listeners.clear();
  route_.stale = false;
  route_.topic = topic;
  route_.literal = nullptr;
  if (const auto literal = topics_.find(topic); literal != topics_.end()) {
    route_.literal = &literal->second;
    route_.listeners = literal->second.listeners;
  }
  patterns_.Match(topic, [&](const auto& listener) { route_.listeners.push_back(listener); });
}

}  // namespace hawser::client
