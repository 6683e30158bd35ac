#include "server/dispatcher/subscriptions.h"

#include <utility>

#include "base/status.h"
#include "proto/connection_id.h"
#include "server/budget/costs.h"
#include "server/replay/pattern_replay.h"

namespace hawser {

Subscriptions::Subscriptions(const SharedParts& parts, const Admission& admission, Outbox& outbox,
                             Subscriber& subscriber, std::shared_ptr<Budget::Account> account)
    : options_(parts.options),
      log_(parts.log),
      hub_(parts.hub),
      backlog_(parts.backlog),
      presence_(parts.presence),
      admission_(admission),
      outbox_(outbox),
      subscriber_(subscriber),
      account_(std::move(account)) {}

absl::StatusOr<Lease> Subscriptions::Reserve(const Subscriber::Holdings& holdings,
                                             std::string_view topic, Presence presence) const {
  const bool again = holdings.contains(topic);
  if (!again && room() == 0) {
    return Limit("max-subscriptions")
        .Exceeded("this connection already has {} subscriptions", subscriber_.count());
  }
  auto charge = std::make_shared<Charge>(account_);
  // Subscribing twice is harmless: this lease takes the place of the earlier one.
  if (again) charge->Force(CostOfSubscription(topic, Presence::kNone));
  HAWSER_RETURN_IF_ERROR(charge->Resize(CostOfSubscription(topic, presence)));
  return charge;
}

absl::StatusOr<Lease> Subscriptions::Feed(absl::StatusOr<Lease> reserved, std::string_view topic,
                                          const Start& start, MessageLog::InOutage in_outage,
                                          LogWait::Ticket ticket) {
  if (!reserved.ok()) {
    ticket(absl::OkStatus());  // The log has not failed: it was never asked.
    return reserved;
  }
  return Together(*std::move(reserved),
                  log_.Feed(topic, start, admission_.id(), in_outage, std::move(ticket)));
}

absl::Status Subscriptions::Add(Subscriber::Holdings& holdings, std::string_view topic,
                                const Start& start, Presence presence, Lease lease,
                                Subscriber::Confirm confirm) {
  HAWSER_RETURN_IF_ERROR(subscriber_.Add(holdings, topic, start, confirm));
  if (presence == Presence::kJoin) {
    const std::string& identity = admission_.identity();
    const std::string member = identity.empty() ? "#" + ConnectionName(admission_.id()) : identity;
    lease = Together(std::move(lease), log_.AddMember(topic, member));
  }
  if (presence != Presence::kNone) {
    lease = Together(std::move(lease), log_.FeedMembers(topic));
    lease = Together(std::move(lease), presence_.Watch(topic, outbox_));
  }
  subscriber_.Attach(holdings, topic, std::move(lease));
  return absl::OkStatus();
}

absl::Status Subscriptions::AddResumable(Subscriber::Holdings& holdings, std::string_view pattern,
                                         const Start& start, Lease lease,
                                         std::optional<Event> reply) {
  absl::StatusOr<Bookmark> bookmark = PatternReplay::BookmarkOf(start);
  HAWSER_RETURN_IF_ERROR(bookmark.status());
  // The writer keeps a copy of it, for later replays to pass over.
  const auto copy = std::make_shared<Charge>(account_);
  const size_t cost = CostOfSubscription(pattern, Presence::kNone);
  if (holdings.contains(pattern)) copy->Force(cost);
  HAWSER_RETURN_IF_ERROR(copy->Resize(cost));
  HAWSER_RETURN_IF_ERROR(
      subscriber_.AddResumable(holdings, pattern, start, [&](const Marks& until) {
        return std::make_shared<PatternReplay>(PatternReplay::Parts{log_, hub_, backlog_, outbox_},
                                               std::string(pattern), *std::move(bookmark), until,
                                               std::exchange(reply, std::nullopt));
      }));
  if (reply) outbox_.Send(*std::move(reply));  // The connection is past its messages.
  subscriber_.Attach(holdings, pattern, Together(std::move(lease), copy));
  return absl::OkStatus();
}

}  // namespace hawser
