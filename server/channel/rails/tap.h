#ifndef HAWSER_SERVER_CHANNEL_RAILS_TAP_H_
#define HAWSER_SERVER_CHANNEL_RAILS_TAP_H_

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "server/channel/rails/line.h"
#include "server/dispatcher/shared_parts.h"
#include "server/dispatcher/subscriptions.h"

namespace hawser::rails {

// Takes the messages of one client's streams that have a block or a coder, and makes a call to
// Rails of each. It subscribes apart from the client, so a socket that is not read does not hold
// them up. The client's streams own it. Any thread may call it.
class Tap {
 public:
  // One such stream. Its messages are skipped once it has been destroyed.
  struct Listener {
    uint64_t id;
    StepKind& kind;
  };

  // The list's I/O thread does the work.
  Tap(const SharedParts& shared, const OwnParts& own, std::shared_ptr<ReadyList> ready_list,
      Line& line);

  Subscriber& subscriber() { return subscriber_; }
  Subscriptions& subscriptions() { return subscriptions_; }

  // It may be called under the hub's locks.
  void Listen(std::string_view topic, const std::shared_ptr<Listener>& listener, Position after)
      ABSL_LOCKS_EXCLUDED(mu_);
  // For when a listener of that topic has been destroyed.
  void Prune(std::string_view topic) ABSL_LOCKS_EXCLUDED(mu_);

 private:
  class Inbox;
  class DeliveryJob;

  struct Route {
    std::weak_ptr<Listener> listener;
    Position after;
  };

  void OnWake();
  void Deliver(const std::shared_ptr<const Parcel>& parcel) ABSL_LOCKS_EXCLUDED(mu_);

  Line& line_;
  StepKind& skip_;
  const std::shared_ptr<Outbox> inbox_;
  Subscriber subscriber_;
  Subscriptions subscriptions_;
  std::atomic<size_t> queued_ = 0;  // The size of the runs that its jobs hold.

  Mutex mu_;
  StringMap<std::vector<Route>> routes_ ABSL_GUARDED_BY(mu_);  // By topic.
};

}  // namespace hawser::rails

#endif  // HAWSER_SERVER_CHANNEL_RAILS_TAP_H_
