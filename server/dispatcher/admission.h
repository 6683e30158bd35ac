#ifndef HAWSER_SERVER_DISPATCHER_ADMISSION_H_
#define HAWSER_SERVER_DISPATCHER_ADMISSION_H_

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "base/mutex.h"
#include "server/auth/gatekeeper.h"
#include "server/budget/budget.h"
#include "server/codec/ending.h"
#include "server/outcomes/outcomes.h"

namespace hawser {

// Whether one connection's client gets in, and once it has, who it is and what it may do. The
// connection owns it. Any thread may call it, except where it says otherwise.
class Admission {
 public:
  // The outcome is recorded as a command of that kind.
  Admission(const Gatekeeper& gatekeeper, Outcomes& outcomes, StepKind& kind, uint64_t id,
            std::shared_ptr<Budget::Account> account)
      : gatekeeper_(gatekeeper),
        outcomes_(outcomes),
        kind_(&kind),
        id_(id),
        charge_(std::move(account)) {}

  // Charges for the handshake as it has arrived, and keeps what a renewal would need of it.
  // It is called first, and again if a token joins the handshake.
  absl::Status Hold(const Handshake& handshake);
  // The kind of step that the gatekeeper must be asked in, or null if it has nothing slow to do.
  StepKind* step_kind() const { return gatekeeper_.needs_a_worker() ? kind_ : nullptr; }
  // For a client that a delegate admits. It comes before the next two.
  void CountAs(StepKind& kind) { kind_ = &kind; }
  // Takes the gatekeeper's verdict, which was asked for at that time. Returns nothing if the client
  // is admitted. REQUIRES: it is called once.
  std::optional<Ending> Decide(Handshake& handshake, absl::Status verdict, Time asked);
  // Turns the client away for a reason of the broker's own, which may pass.
  Ending Refuse(const absl::Status& why);

  uint64_t id() const { return id_; }
  Time arrived() const { return arrived_; }
  bool admitted() const { return admitted_; }
  // The identity is empty until the client is admitted.
  Outcomes::Sender sender() const { return {id_, admitted_ ? identity_ : std::string_view()}; }

  // The rest require that the client is admitted.

  const std::string& identity() const { return identity_; }
  Time expires() const { return expires_; }
  // Says if the client must go, because its token has expired or it has been banned. Only the I/O
  // thread may call it.
  std::optional<Ending> Review(Time now);
  // How any thread may read the grants.
  bool TestGrants(absl::FunctionRef<bool(const Grants&)> test) const ABSL_LOCKS_EXCLUDED(mu_);

  // Only the jobs on the connection's queue may call these three.

  const Grants& grants() const { return grants_; }
  // The handshake for the gatekeeper to judge a new token by.
  absl::StatusOr<Handshake> Reapply(const std::string& token) const;
  // Takes the grants and the expiry of such a handshake, once it has been admitted.
  absl::Status Renew(Handshake& handshake);

 private:
  absl::Status Adopt(Handshake& handshake) ABSL_LOCKS_EXCLUDED(mu_);
  // Only the first outcome counts: a timeout races the connect hook.
  void Record(const Attempt& attempt, std::string_view identity, const absl::Status& status);

  const Gatekeeper& gatekeeper_;
  Outcomes& outcomes_;
  StepKind* kind_;
  const uint64_t id_;
  const Time arrived_ = Clock::now();
  Charge charge_;
  // Null if the connection cannot be renewed. Without a connect hook it has no metadata.
  std::unique_ptr<Handshake> original_;
  size_t metadata_cost_ = 0;  // The listener keeps the metadata for as long as the stream lasts.
  bool had_token_ = false;
  std::atomic<bool> recorded_ = false;
  std::atomic<bool> admitted_ = false;
  std::string identity_;  // Written before admitted_ is, and never after.
  std::atomic<Time> expires_;
  uint64_t bans_seen_ = 0;
  mutable Mutex mu_;  // Held to write the grants, and to read them from outside the queue.
  Grants grants_;
};

// What a connection is told when a ban ends it.
inline Ending BanEnding(absl::Status ban) { return {CloseReason::kKicked, std::move(ban)}; }

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_ADMISSION_H_
