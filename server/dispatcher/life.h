#ifndef HAWSER_SERVER_DISPATCHER_LIFE_H_
#define HAWSER_SERVER_DISPATCHER_LIFE_H_

#include <atomic>

#include "absl/synchronization/notification.h"
#include "server/dispatcher/agenda.h"
#include "server/hub/subscriber.h"
#include "server/outbox/outbox.h"

namespace hawser {

// A connection only moves down this list, and may skip phases. docs/architecture.md draws them.
enum class Phase {
  // The gatekeeper has not yet decided. Nothing is read, but for a frame that may bring the token.
  kAdmitting,
  // Commands are read and run.
  kOpen,
  // Nothing more is read. The accepted commands run, and then the client gets its Goodbye.
  kDraining,
  // Nobody listens any more: subscriptions have ended, and handlers are cancelled. The accepted
  // commands still run.
  kAbandoned,
  // As kAbandoned, but commands that have not started are skipped.
  kExpelled,
};

// A connection's phase, and what must happen when that changes. The connection owns it. Any thread
// may call it, with no lock held.
class Life {
 public:
  Life(Outbox& outbox, Subscriber& subscriber, Agenda& agenda)
      : outbox_(outbox), subscriber_(subscriber), agenda_(agenda) {}

  Phase phase() const { return phase_; }

  // Ends the connection: `phase` says how abruptly, and `ending` why. A later call can
  // hasten the end, but the first reason stands. REQUIRES: phase >= kDraining.
  void End(Phase phase, Ending ending);
  // Does nothing if the connection is already that far. REQUIRES: unless the phase is kOpen, the
  // outbox has an ending.
  void MoveTo(Phase phase) { Enter(Advance(phase), phase); }

  // Sleeps that long at most. Returns true, at once, from kAbandoned on.
  bool AwaitAbandonment(Duration patience) const {
    return abandonment_.WaitForNotificationWithTimeout(absl::FromChrono(patience));
  }

 private:
  // Returns the phase that it was in.
  Phase Advance(Phase to);
  void Enter(Phase from, Phase to);

  Outbox& outbox_;
  Subscriber& subscriber_;
  Agenda& agenda_;
  std::atomic<Phase> phase_ = Phase::kAdmitting;
  absl::Notification abandonment_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_LIFE_H_
