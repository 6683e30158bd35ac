#ifndef HAWSER_SERVER_DISPATCHER_SUBSCRIPTIONS_H_
#define HAWSER_SERVER_DISPATCHER_SUBSCRIPTIONS_H_

#include <memory>
#include <string_view>

#include "server/dispatcher/admission.h"
#include "server/dispatcher/shared_parts.h"
#include "server/hub/subscriber.h"

namespace hawser {

// Starts one connection's subscriptions, for the client and for its channel instances alike. That
// takes three calls: Reserve, Feed and Add. The session owns it. Any thread may call it.
class Subscriptions {
 public:
  Subscriptions(const SharedParts& parts, const Admission& admission, Outbox& outbox,
                Subscriber& subscriber, std::shared_ptr<Budget::Account> account);

  // How many more the connection may have.
  size_t room() const {
    return std::max<int64_t>(options_->max_subscriptions - subscriber_.count(), 0);
  }
  // Checks the limits, and charges for the subscription for as long as the lease lives.
  absl::StatusOr<Lease> Reserve(const Subscriber::Holdings& holdings, std::string_view topic,
                                Presence presence) const;

  // False if the hub always has every topic, so that Feed can be left out.
  bool needs_feed() const { return !log_.immediate(); }
  // Adds a feed from the message log to what was reserved, and hands in the ticket once that is
  // ready. A refusal is passed on, and its ticket handed in at once.
  absl::StatusOr<Lease> Feed(absl::StatusOr<Lease> reserved, std::string_view topic,
                             const Start& start, MessageLog::InOutage in_outage,
                             LogWait::Ticket ticket);

  // Subscribes as Subscriber::Add does, takes part in the topic's presence, and keeps the lease for
  // as long as that holder has the topic.
  absl::Status Add(Subscriber::Holdings& holdings, std::string_view topic, const Start& start,
                   Presence presence, Lease lease, Subscriber::Confirm confirm);
  // The same for a resumable pattern. `reply` is sent ahead of its messages.
  absl::Status AddResumable(Subscriber::Holdings& holdings, std::string_view pattern,
                            const Start& start, Lease lease, std::optional<Event> reply);

 private:
  const LiveOptions& options_;
  MessageLog& log_;
  Hub& hub_;
  Backlog& backlog_;
  PresenceBoard& presence_;
  const Admission& admission_;
  Outbox& outbox_;
  Subscriber& subscriber_;
  const std::shared_ptr<Budget::Account> account_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_SUBSCRIPTIONS_H_
