#include "server/dispatcher/subscribe_commands.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "base/text.h"
#include "proto/topic.h"

namespace hawser {

absl::StatusOr<Lease> SubscribeCommands::Allow(const commands::Subscribe& subscribe) {
  const auto& [topic, start, presence, resumable] = subscribe;
  HAWSER_RETURN_IF_ERROR(rate_limit_.Check());
  HAWSER_RETURN_IF_ERROR(CheckGrant(topic, admission_.grants()));
  if (presence != Presence::kNone &&
      ((presence != Presence::kJoin && presence != Presence::kWatch) || HasWildcard(topic))) {
    return absl::InvalidArgumentError("presence is JOIN or WATCH, and only on a literal topic");
  }
  if (HasWildcard(topic) ? std::holds_alternative<Position>(start)
                         : std::holds_alternative<Cursor>(start)) {
    return Error(Code::kInvalidArgument,
                 "{} cannot start there: a pattern resumes from a cursor, and a literal topic from "
                 "the position in since",
                 Quoted(topic));
  }
  return subscriptions_.Reserve(holdings_, topic, presence);
}

void SubscribeCommands::Prepare(std::span<const Frame::Part> parts, Agenda& agenda) {
  constexpr size_t kMostAtOnce = 1024;
  // Past the limit, whether one is refused depends on how those before it have fared.
  const size_t most = std::clamp<size_t>(subscriptions_.room(), 1, kMostAtOnce);
  for (const Frame::Part& part : parts.first(std::min(most, parts.size()))) {
    const auto* subscribe =
        part.command == nullptr ? nullptr : part.command->As<commands::Subscribe>();
    if (subscribe == nullptr) break;
    prepared_.push_back(subscriptions_.Feed(Allow(*subscribe), subscribe->topic, subscribe->start,
                                            MessageLog::InOutage::kWait, agenda.NewTicket(0)));
  }
  std::ranges::reverse(prepared_);
}

void SubscribeCommands::EndSubscribe() {
  prepared_.size() > 1 ? prepared_.pop_back() : ForgetPrepared();
}

absl::Status SubscribeCommands::Subscribe(const commands::Subscribe& subscribe,
                                          const events::Reply& reply) {
  absl::StatusOr<Lease> lease = prepared_.empty() ? Allow(subscribe) : prepared_.back();
  HAWSER_RETURN_IF_ERROR(lease.status());
  const auto confirm = [&](std::optional<Position> from, uint64_t head) -> std::optional<Event> {
    if (!reply.wanted()) return std::nullopt;
    return events::Reply{
        .id = reply.id, .sequence = reply.sequence, .position = from, .head = head};
  };
  const auto& [topic, start, presence, resumable] = subscribe;
  HAWSER_RETURN_IF_ERROR(
      HasWildcard(topic) && (resumable || !std::holds_alternative<FromNow>(start))
          ? subscriptions_.AddResumable(holdings_, topic, start, *std::move(lease),
                                        confirm(std::nullopt, 0))
          : subscriptions_.Add(holdings_, topic, start, presence, *std::move(lease), confirm));
  // A reload may have taken the grant away meanwhile, and not yet have seen this subscription.
  if (!CheckGrant(topic, admission_.grants()).ok()) ReviewGrants();
  return absl::OkStatus();
}

absl::Status SubscribeCommands::Unsubscribe(const commands::Unsubscribe& unsubscribe) {
  HAWSER_RETURN_IF_ERROR(ValidatePattern(unsubscribe.topic));
  subscriber_.Remove(holdings_, unsubscribe.topic);
  return absl::OkStatus();
}

void SubscribeCommands::ReviewGrants() {
  const auto has_lost_any = [&](const Grants& grants) {
    return subscriber_.AnyOf(holdings_,
                             [&](auto topic) { return !CheckGrant(topic, grants).ok(); });
  };
  if (!admission_.admitted() || !admission_.TestGrants(has_lost_any)) return;
  life_.End(
      Phase::kExpelled,
      {CloseReason::kKicked,
       absl::AbortedError("a subscription is no longer granted, since --allow-topics changed"),
       true});
}

void SubscribeCommands::EndUngranted(Outbox& outbox) {
  std::vector<events::Revoked> ended;
  for (const std::string& topic : holdings_) {
    if (absl::Status why = CheckGrant(topic, admission_.grants()); !why.ok()) {
      ended.push_back({.topic = topic, .why = std::move(why)});
    }
  }
  for (events::Revoked& revoked : ended) {
    subscriber_.Remove(holdings_, revoked.topic);
    outbox.Send(std::move(revoked));
  }
}

absl::Status SubscribeCommands::CheckGrant(std::string_view topic, const Grants& grants) const {
  return gatekeeper_.CheckSubscribe(topic, grants, admission_.identity());
}

}  // namespace hawser
