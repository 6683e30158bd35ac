#ifndef HAWSER_SERVER_DISPATCHER_CONNECTION_H_
#define HAWSER_SERVER_DISPATCHER_CONNECTION_H_

#include <atomic>
#include <memory>
#include <string>
#include <utility>

#include "absl/synchronization/notification.h"
#include "base/bytes.h"
#include "server/channel/handshake.h"
#include "server/dispatcher/dispatcher.h"
#include "server/dispatcher/outstanding.h"
#include "server/dispatcher/progress.h"
#include "server/dispatcher/session.h"
#include "server/dispatcher/turnstile.h"
#include "server/executor/serial_queue.h"
#include "server/hub/subscriber.h"
#include "server/outbox/outbox.h"

namespace hawser {

// One client's life in the broker: it turns what the transport reads into jobs on a serial queue,
// and sees to the opening and the closing. Its stream and its queued jobs share it.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Dispatcher& dispatcher, uint64_t id, std::string peer, std::shared_ptr<Outbox> outbox);
  ~Connection();

  // For the stream's I/O thread.

  // Admits the client and sends the Welcome. It keeps `slot` until Detach.
  void Open(Handshake handshake, Lease slot);
  // Takes an encoded ClientFrame.
  void Receive(Bytes bytes);
  // False before the admission, and while the queue is too long. When that changes, the outbox's
  // writer is woken.
  bool wants_frames() const { return admitted_ && !queue_->paused() && dispatcher_.accepting(); }
  // Once the outbox is ending: after the accepted commands, runs the channels' Left hooks and
  // finishes the outbox. A second call does nothing.
  void Close();
  // The stream is gone. Its slot is free at once, whatever is still to run.
  void Detach();

  // Ends a connection whose admission is overdue, whose token has expired, or whose Goodbye is held
  // up.
  void CheckDeadlines(Time now);

  // For any thread.

  void End(Ending ending) { outbox_->End(std::move(ending)); }
  // The same, and it is abandoned, and commands that have not started to run never will.
  void Expel(Ending ending);
  // Turns away a client that has not been admitted.
  void Refuse(const absl::Status& why, bool reconnect) { Refuse(Knock(), {}, why, reconnect); }
  // Nobody is listening any more: ends the subscriptions at once, and cancels the handlers.
  void Abandon();
  // Returns true, at once, when it is abandoned.
  bool AwaitCancellation(Duration patience) const {
    return cancellation_.WaitForNotificationWithTimeout(absl::FromChrono(patience));
  }
  // Runs `run` in this connection's order.
  void Post(Action& action, absl::AnyInvocable<void()> run);
  // Runs `run` beside the connection's commands, in order with the rest that was posted aside for
  // the same channel.
  void PostAside(Job::Step step, absl::AnyInvocable<void()> run) ABSL_LOCKS_EXCLUDED(aside_mu_);
  // Expels the client if it has a subscription that is no longer granted.
  void ReviewGrants();

  // Reports how commands of this connection were answered.
  void Record(const Attempt& attempt, const absl::Status& status, uint32_t commands = 1) const {
    dispatcher_.outcomes().Record(attempt, {id_, identity()}, status, commands);
  }

  // Something to charge with memory that this client makes the broker keep.
  Charge NewCharge() const { return Charge(account_); }
  // Fails if that would take the connection past its share of --max-state-size.
  absl::Status Resize(Charge& charge, size_t bytes) const;

  // For its own jobs.

  // Counts an operation of the backplane as outstanding, and keeps this alive, until the lease
  // ends.
  Lease BeginOutstanding(size_t bytes);
  // Runs nothing more of this connection, but holds no worker, until nothing is outstanding and
  // `then` has been called with the first failure.
  template <typename Callback>
  void AfterOutstanding(Callback&& then) {
    // Mostly nothing is, and then the callback need not be stored.
    outstanding_.settled() ? then(absl::OkStatus())
                           : AwaitOutstanding(std::forward<Callback>(then));
  }
  Outstanding& outstanding() { return outstanding_; }

  // Runs nothing more of this connection, but holds no worker, until the turnstile has let it in.
  void Enter(Turnstile& turnstile);

  // Checks the limits on a subscription, and charges for it for as long as the lease lives.
  absl::StatusOr<Lease> Reserve(const Subscriber::Holdings& holdings, std::string_view topic,
                                Presence presence) const;
  // Adds the holder's part in the topic's presence to `lease`, and ties both to its subscription.
  void Attach(const Subscriber::Holdings& holdings, std::string_view topic, Presence presence,
              Lease lease);

  uint64_t id() const { return id_; }
  const std::string& peer() const { return peer_; }
  Time opened() const { return opened_; }
  // Empty until the client is admitted.
  std::string_view identity() const;
  bool abandoned() const { return abandoned_; }
  const SerialQueue& queue() const { return *queue_; }
  Progress& progress() { return progress_; }
  Dispatcher& dispatcher() { return dispatcher_; }
  Outbox& outbox() { return *outbox_; }
  Subscriber& subscriber() { return subscriber_; }

 private:
  class FrameJob;
  class CloseJob;

  // The admission as a command that starts now.
  Attempt Knock() const { return {&dispatcher_.gatekeeper().door(), opened_, Clock::now()}; }
  void AwaitOutstanding(Outstanding::Callback then);
  void Admit(Handshake& handshake);
  void Refuse(const Attempt& knock, std::string_view identity, const absl::Status& why,
              bool reconnect);

  Dispatcher& dispatcher_;
  const uint64_t id_;
  const std::string peer_;
  const Time opened_ = Clock::now();
  const std::shared_ptr<Outbox> outbox_;
  const std::shared_ptr<SerialQueue> queue_;
  const std::shared_ptr<Budget::Account> account_;
  Charge own_charge_{account_};
  Subscriber subscriber_;
  Session session_;  // Only the queue's jobs touch it.
  Outstanding outstanding_;
  Progress progress_;
  std::atomic<bool> judged_ = false;  // The admission has its outcome. A timeout races the hook.
  std::atomic<bool> admitted_ = false;
  Time expires_;  // Set before admitted_.
  std::atomic<bool> expelled_ = false;
  std::atomic<bool> abandoned_ = false;
  absl::Notification cancellation_;
  Mutex aside_mu_;
  absl::flat_hash_map<const Lane*, std::shared_ptr<SerialQueue>> aside_ ABSL_GUARDED_BY(aside_mu_);

  // Only the I/O thread touches these.
  Lease slot_;
  bool closed_ = false;
  uint64_t accepted_ = 0;
  Time goodbye_by_ = Time::max();
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_CONNECTION_H_
