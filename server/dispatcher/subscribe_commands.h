#ifndef HAWSER_SERVER_DISPATCHER_SUBSCRIBE_COMMANDS_H_
#define HAWSER_SERVER_DISPATCHER_SUBSCRIBE_COMMANDS_H_

#include <span>
#include <vector>

#include "server/codec/frame.h"
#include "server/dispatcher/agenda.h"
#include "server/dispatcher/life.h"
#include "server/dispatcher/rate_limit.h"
#include "server/dispatcher/subscriptions.h"

namespace hawser {

// Runs one connection's subscribes and unsubscribes, which need a grant where a channel's streams
// do not. The session owns it, and only the jobs on the connection's queue call it.
class SubscribeCommands {
 public:
  SubscribeCommands(const Gatekeeper& gatekeeper, const Admission& admission, Life& life,
                    RateLimit& rate_limit, Subscriptions& subscriptions, Subscriber& subscriber)
      : gatekeeper_(gatekeeper),
        admission_(admission),
        life_(life),
        rate_limit_(rate_limit),
        subscriptions_(subscriptions),
        subscriber_(subscriber) {}

  // True if the subscribe that is next must first be prepared.
  bool MustPrepare() const { return prepared_.empty() && subscriptions_.needs_feed(); }
  // Checks the subscribes that `parts` begins with, and has the message log fetch what they need,
  // all in one wait. They may run once the agenda's tickets are in.
  void Prepare(std::span<const Frame::Part> parts, Agenda& agenda);
  // For when the subscribe that was next has run or failed.
  void EndSubscribe();
  // For when those that were prepared will never run.
  void ForgetPrepared() { prepared_ = decltype(prepared_)(); }

  // On success this has sent `reply`, ahead of the topic's messages.
  absl::Status Subscribe(const commands::Subscribe& subscribe, const events::Reply& reply);
  absl::Status Unsubscribe(const commands::Unsubscribe& unsubscribe);

  // After a renewal: ends the subscriptions that are no longer granted, and tells the client.
  void EndUngranted(Outbox& outbox);
  // Expels the client if it has a subscription that is no longer granted. Any thread may call it.
  void ReviewGrants();

 private:
  // All that can refuse a subscribe, so that nothing is fetched for one that is refused.
  absl::StatusOr<Lease> Allow(const commands::Subscribe& subscribe);
  absl::Status CheckGrant(std::string_view topic, const Grants& grants) const;

  const Gatekeeper& gatekeeper_;
  const Admission& admission_;
  Life& life_;
  RateLimit& rate_limit_;
  Subscriptions& subscriptions_;
  Subscriber& subscriber_;
  Subscriber::Holdings holdings_;
  std::vector<absl::StatusOr<Lease>> prepared_;  // The next is last.
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_SUBSCRIBE_COMMANDS_H_
