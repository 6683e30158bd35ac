#include "server/dispatcher/admission.h"

#include <utility>

#include "server/budget/costs.h"

namespace hawser {

absl::Status Admission::Hold(const Handshake& handshake) {
  return charge_.Resize(CostOf(handshake));
}

std::optional<Ending> Admission::Decide(Handshake& handshake) {
  const Attempt attempt{&kind_, arrived_, Clock::now(), handshake.traceparent()};
  absl::Status status = gatekeeper_.Admit(handshake);
  const bool may_come_back = status.ok() || absl::IsUnavailable(status);
  if (status.ok()) {
    handshake.metadata.clear();
    status = Hold(handshake);  // The identity and the grants stay.
  }
  Record(attempt, handshake.identity, status);
  if (!status.ok()) return Ending{CloseReason::kRejected, status, may_come_back};
  identity_ = std::move(handshake.identity);
  grants_ = std::move(handshake.grants);
  expires_ = handshake.expires;
  admitted_ = true;
  return std::nullopt;
}

Ending Admission::Refuse(const absl::Status& why) {
  Record({&kind_, arrived_, Clock::now()}, {}, why);
  return {CloseReason::kRejected, why, true};
}

void Admission::Record(const Attempt& attempt, std::string_view identity,
                       const absl::Status& status) {
  if (!recorded_.exchange(true)) outcomes_.Record(attempt, {id_, identity}, status);
}

}  // namespace hawser
