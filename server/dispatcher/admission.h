#ifndef HAWSER_SERVER_DISPATCHER_ADMISSION_H_
#define HAWSER_SERVER_DISPATCHER_ADMISSION_H_

#include <atomic>
#include <optional>
#include <string>

#include "server/auth/gatekeeper.h"
#include "server/budget/budget.h"
#include "server/codec/ending.h"
#include "server/outcomes/outcomes.h"

namespace hawser {

// Whether one connection's client gets in, and once it has, who it is and what it may do. The
// connection owns it. Any thread may call it, but Hold and Decide only once each, in that order.
class Admission {
 public:
  // The outcome is recorded as a command of that kind.
  Admission(const Gatekeeper& gatekeeper, Outcomes& outcomes, StepKind& kind, uint64_t id,
            std::shared_ptr<Budget::Account> account)
      : gatekeeper_(gatekeeper),
        outcomes_(outcomes),
        kind_(kind),
        id_(id),
        charge_(std::move(account)) {}

  // Charges for the handshake, while it waits for Decide.
  absl::Status Hold(const Handshake& handshake);
  // The kind of step that Decide must run as, or null if it has nothing slow to do.
  StepKind* step_kind() const { return gatekeeper_.needs_a_worker() ? &kind_ : nullptr; }
  // Asks the gatekeeper. Returns nothing if the client is admitted.
  std::optional<Ending> Decide(Handshake& handshake);
  // Turns the client away for a reason of the broker's own, which may pass.
  Ending Refuse(const absl::Status& why);

  uint64_t id() const { return id_; }
  Time arrived() const { return arrived_; }
  bool admitted() const { return admitted_; }
  // The identity is empty until the client is admitted.
  Outcomes::Sender sender() const { return {id_, admitted_ ? identity_ : std::string_view()}; }

  // These require that the client is admitted.
  const std::string& identity() const { return identity_; }
  const Grants& grants() const { return grants_; }
  Time expires() const { return expires_; }

 private:
  // Only the first outcome counts: a timeout races the connect hook.
  void Record(const Attempt& attempt, std::string_view identity, const absl::Status& status);

  const Gatekeeper& gatekeeper_;
  Outcomes& outcomes_;
  StepKind& kind_;
  const uint64_t id_;
  const Time arrived_ = Clock::now();
  Charge charge_;
  std::atomic<bool> recorded_ = false;
  std::atomic<bool> admitted_ = false;
  // Written before admitted_ is, and never after.
  std::string identity_;
  Grants grants_;
  Time expires_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_ADMISSION_H_
