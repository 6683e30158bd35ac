#include "server/dispatcher/renewal.h"

#include <utility>

#include "base/status.h"

namespace hawser {

Renewal::Renewal(const SharedParts& shared, const OwnParts& own, SubscribeCommands& subscribes,
                 Instances& instances)
    : options_(shared.options),
      gatekeeper_(shared.gatekeeper),
      admission_(own.admission),
      agenda_(own.agenda),
      outbox_(own.outbox),
      subscribes_(subscribes),
      instances_(instances) {}

absl::Status Renewal::Start(const commands::Authenticate& command) {
  if (command.opens) {
    outbox_.Send(Describe());
    return absl::OkStatus();
  }
  absl::StatusOr<Handshake> handshake = admission_.Reapply(command.token);
  HAWSER_RETURN_IF_ERROR(handshake.status());
  applicant_ = std::make_unique<Applicant>(*std::move(handshake));
  return Apply();
}

absl::Status Renewal::Continue() {
  if (applicant_ != nullptr) return Apply();
  LeaveNext();
  return absl::OkStatus();
}

StepKind* Renewal::next_kind() const {
  return applicant_ != nullptr ? admission_.step_kind()
                               : instances_.KindOfEviction(ungranted_.back().handle);
}

absl::Status Renewal::Apply() {
  applicant_->handshake.deadline = Clock::now() + options_->auth_timeout;
  const auto verdict = gatekeeper_.Admit(*applicant_, [&] { return agenda_.Suspend(); });
  if (!verdict) return absl::OkStatus();
  const std::unique_ptr<Applicant> applicant = std::move(applicant_);
  HAWSER_RETURN_IF_ERROR(*verdict);
  HAWSER_RETURN_IF_ERROR(admission_.Renew(applicant->handshake));

  outbox_.Send(Describe());
  subscribes_.EndUngranted(outbox_);
  instances_.ForEach([&](Instance& instance) {
    absl::Status why = Gatekeeper::CheckJoin(instance.type().name, admission_.grants());
    if (why.ok()) return;
    instance.Silence();
    ungranted_.push_back({.handle = instance.handle(), .why = std::move(why)});
  });
  return absl::OkStatus();
}

events::Authenticated Renewal::Describe() const {
  const auto& [publish, subscribe, channels, admin] = admission_.grants();
  events::Authenticated access{admission_.expires(), publish, subscribe, channels, admin};
  for (const std::string& pattern : gatekeeper_.CommonGrants(admission_.identity())) {
    access.publish.push_back(pattern);
    access.subscribe.push_back(pattern);
  }
  return access;
}

// The client is told in a step of its own, so that this comes after all that the instance had to
// say, and its handle is free by then.
void Renewal::LeaveNext() {
  if (instances_.Evict(ungranted_.back().handle, MakeLease(agenda_.Suspend()))) return;
  outbox_.Send(std::move(ungranted_.back()));
  ungranted_.pop_back();
  if (ungranted_.empty()) ungranted_.shrink_to_fit();
}

}  // namespace hawser
