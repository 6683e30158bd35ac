#include "client/subscriptions.h"

#include <utility>
#include <variant>

#include "client/codec.h"
#include "proto/topic.h"

namespace hawser::client {

v1::Command Subscriptions::SubscribeCommand(std::string_view pattern, const Start& start) const {
  v1::Command command;
  v1::Subscribe& subscribe = *command.mutable_subscribe();
  subscribe.set_topic(std::string(pattern));
  if (const auto* since = std::get_if<Position>(&start)) {
    *subscribe.mutable_since() = ToProto(*since);
  } else if (const auto* last = std::get_if<Last>(&start)) {
    subscribe.set_last(last->count);
  } else if (const auto* time = std::get_if<Since>(&start)) {
    subscribe.set_since_unix_ms(time->unix_milliseconds());
  } else if (const auto* cursor = std::get_if<Cursor>(&start)) {
    subscribe.set_cursor(cursor->value);
  }
  subscribe.set_resumable(HasWildcard(pattern));
  for (const SubscriptionId id : by_pattern_.find(pattern)->second) {
    const Presence presence = by_id_.at(id).presence;
    if (presence != Presence::kNone && subscribe.presence() != v1::PRESENCE_JOIN) {
      subscribe.set_presence(static_cast<v1::Presence>(presence));
    }
  }
  return command;
}

void Subscriptions::Add(std::string_view pattern, const Start& start, Presence presence,
                        Handlers handlers, Callback done) {
  const SubscriptionId id{++last_id_};
  by_id_[id] = {std::string(pattern), std::make_shared<Listener>(std::move(handlers)), presence};
  by_pattern_[pattern].push_back(id);

  auto on_reply = [this, id, start, done](const absl::Status& status, const v1::Reply& reply) {
    if (!status.ok()) {
      Remove(id);
      return done(status);
    }
    Subscription& subscription = by_id_.at(id);
    subscription.confirmed = true;
    // The reply's position may lie beyond a Gap that has yet to arrive, and might never.
    const auto* since = std::get_if<Position>(&start);
    router_.Add(subscription.pattern, subscription.listener,
                since != nullptr ? *since : FromProto(reply.position()));
    if (HasWildcard(subscription.pattern)) cursors_.Add(subscription.pattern, start);
    AwaitHead(id, reply);
    done(id);
  };
  commands_.Submit({SubscribeCommand(pattern, start), std::move(on_reply)});
}

void Subscriptions::Remove(SubscriptionId id) {
  const auto removed = by_id_.extract(id);
  if (removed.empty()) return;
  const Subscription& subscription = removed.mapped();
  subscription.listener->Mute();
  router_.Remove(subscription.pattern, subscription.listener);

  const auto siblings = by_pattern_.find(subscription.pattern);
  std::erase(siblings->second, id);
  if (Confirmed(subscription.pattern).empty()) cursors_.Remove(subscription.pattern);
  v1::Command command;
  if (siblings->second.empty()) {
    by_pattern_.erase(siblings);
    away_.erase(subscription.pattern);
    command.mutable_unsubscribe()->set_topic(subscription.pattern);
  } else if (subscription.presence != Presence::kNone) {
    command = SubscribeCommand(subscription.pattern, FromNow());
  } else {
    return;
  }
  // It fails only with its stream, and the next stream will not have the subscription.
  commands_.Submit({std::move(command), [](const absl::Status&, const v1::Reply&) {}});
}

void Subscriptions::Lose() {
  for (const auto& [pattern, ids] : by_pattern_) {
    if (!Confirmed(pattern).empty()) away_[pattern] = true;
  }
  for (auto& [id, subscription] : by_id_) subscription.caught_up = false;
  cursors_.Lose();
}

std::vector<Request> Subscriptions::RestoreTopics() {
  std::vector<Request> requests;
  for (const auto& [topic, resumes] : away_) {
    if (HasWildcard(topic) || Confirmed(topic).empty()) continue;
    requests.push_back(Restore(topic, resumes ? Start(router_.cursor(topic)) : FromNow()));
  }
  absl::erase_if(away_, [](const auto& entry) { return !HasWildcard(entry.first); });
  return requests;
}

std::vector<Request> Subscriptions::RestorePatterns() {
  std::vector<Request> requests;
  for (const std::string& pattern : cursors_.InRestoringOrder()) {
    const auto away = away_.extract(pattern);
    if (away.empty()) continue;
    if (!away.mapped()) cursors_.Forget(pattern);
    const Start start = cursors_.StartOf(pattern);
    if (std::holds_alternative<FromNow>(start)) {
      // Until its gap, it must not hear what an overlapping pattern, restored sooner, brings in.
      for (const SubscriptionId id : Confirmed(pattern))
        router_.Remove(pattern, by_id_.at(id).listener);
    }
    requests.push_back(Restore(pattern, start));
  }
  return requests;
}

void Subscriptions::OnCaughtUp(const std::string& pattern) {
  if (!cursors_.OnCaughtUp(pattern)) return;
  std::vector<std::shared_ptr<Listener>> listeners;
  for (const SubscriptionId id : Confirmed(pattern)) {
    Subscription& subscription = by_id_.at(id);
    if (!std::exchange(subscription.caught_up, true)) listeners.push_back(subscription.listener);
  }
  for (const auto& listener : listeners) listener->OnCaughtUp();
}

std::optional<Cursor> Subscriptions::CursorOf(SubscriptionId id) const {
  const auto found = by_id_.find(id);
  if (found == by_id_.end() || !found->second.confirmed || !HasWildcard(found->second.pattern)) {
    return std::nullopt;
  }
  const Start start = cursors_.StartOf(found->second.pattern);
  const auto* cursor = std::get_if<Cursor>(&start);
  return cursor == nullptr || cursor->value.empty() ? std::nullopt : std::optional(*cursor);
}

void Subscriptions::AwaitHead(SubscriptionId id, const v1::Reply& reply) {
  const auto found = by_id_.find(id);
  if (found == by_id_.end() || HasWildcard(found->second.pattern)) return;
  const std::shared_ptr<Listener> listener = found->second.listener;
  if (reply.position().offset() >= reply.head()) return listener->OnCaughtUp();
  router_.AwaitHead(found->second.pattern, listener, reply.head());
}

void Subscriptions::OnGap(const std::string& pattern) {
  ReportGap(pattern);
  for (const std::string& other : cursors_.SharingGapOf(pattern)) ReportGap(other);
}

void Subscriptions::ReportGap(const std::string& pattern) {
  std::vector<std::shared_ptr<Listener>> listeners;
  for (const SubscriptionId id : Confirmed(pattern)) listeners.push_back(by_id_.at(id).listener);
  for (const auto& listener : listeners) listener->OnGap(pattern);
}

void Subscriptions::OnRevoked(const std::string& pattern, const absl::Status& cause) {
  for (const SubscriptionId id : Confirmed(pattern)) End(id, cause);
}

void Subscriptions::EndAll(const absl::Status& cause) {
  std::vector<SubscriptionId> ids;
  for (const auto& [id, subscription] : by_id_) ids.push_back(id);
  for (const SubscriptionId id : ids) End(id, cause);
}

std::vector<SubscriptionId> Subscriptions::Confirmed(std::string_view pattern) const {
  const auto siblings = by_pattern_.find(pattern);
  if (siblings == by_pattern_.end()) return {};
  std::vector<SubscriptionId> ids = siblings->second;
  std::erase_if(ids, [&](SubscriptionId id) { return !by_id_.at(id).confirmed; });
  return ids;
}

Request Subscriptions::Restore(const std::string& pattern, const Start& start) {
  return {SubscribeCommand(pattern, start),
          std::bind_front(&Subscriptions::OnRestored, this, pattern, start)};
}

void Subscriptions::OnRestored(const std::string& pattern, const Start& start,
                               const absl::Status& status, const v1::Reply& reply) {
  const std::vector<SubscriptionId> ids = Confirmed(pattern);
  if (ids.empty()) return;
  const bool resumes = !std::holds_alternative<FromNow>(start);
  if (resumes && absl::IsFailedPrecondition(status)) {
    // While it waited to be tried again, something else made the topic flow.
    away_[pattern] = false;
    timer_.Schedule();
  } else if (timer_.Retry(status, reply)) {
    away_[pattern] = resumes;
  } else if (!status.ok()) {
    for (const SubscriptionId id : ids) End(id, status);
  } else {
    timer_.Progressed();
    if (HasWildcard(pattern)) {
      cursors_.OnRestored(pattern);
      if (resumes) return;
      for (const SubscriptionId id : ids) router_.Add(pattern, by_id_.at(id).listener, {});
      ReportGap(pattern);
    } else if (const Position from = FromProto(reply.position());
               !resumes && from != router_.cursor(pattern)) {
      router_.Skip(pattern, from);
    }
    for (const SubscriptionId id : ids) AwaitHead(id, reply);
  }
}

void Subscriptions::End(SubscriptionId id, const absl::Status& cause) {
  const auto subscription = by_id_.find(id);
  if (subscription == by_id_.end()) return;
  const std::shared_ptr<Listener> listener = subscription->second.listener;
  listener->End(cause);
  Remove(id);
}

}  // namespace hawser::client
