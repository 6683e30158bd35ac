#ifndef HAWSER_SERVER_CHANNEL_RAILS_LINE_H_
#define HAWSER_SERVER_CHANNEL_RAILS_LINE_H_

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "server/channel/rails/process.h"
#include "server/dispatcher/own_parts.h"

namespace hawser::rails {

// One client's calls to its Rails process, and the ways in which those end its connection. The
// client owns it. Any thread may call it, except where it says otherwise.
class Line {
 public:
  struct Answer {
    absl::Status status;
    uint32_t errors = UINT32_MAX;  // How many of the call's commands have that status, at most.
    std::string identity;
  };

  Line(std::shared_ptr<Process> process, const OwnParts& own, Outcomes& outcomes)
      : process_(std::move(process)),
        admission_(own.admission),
        agenda_(own.agenda),
        life_(own.life),
        outcomes_(outcomes) {}
  ~Line() { process_->Remove(admission_.id()); }

  Process& process() const { return *process_; }
  Agenda& agenda() const { return agenda_; }
  uint64_t id() const { return admission_.id(); }
  // False once the connection is ending, and so wants no ticks and no deliveries.
  bool open() const { return life_.phase() < Phase::kDraining; }
  // False once the client is past hearing what Rails has to say.
  bool heard() const { return life_.phase() < Phase::kAbandoned; }
  bool calling() const { return calling_.Get(); }

  Job::Step StepOf(StepKind& kind) const { return {&kind, 1, &process_->lane()}; }

  // These two are for such a step. They block until Rails is done, however long that takes, or is
  // gone.
  Answer Call(v1::RailsCall call) ABSL_LOCKS_EXCLUDED(mu_);
  // For a call that is no command of the client's, and so has nobody else to count it.
  void CallAndRecord(v1::RailsCall call, StepKind& kind, Time arrived);

  // For the commands of one call.
  void Record(const Attempt& attempt, const Answer& answer, uint32_t commands) const;

  // What Rails says to the call that is running.
  void OnDone(const v1::RailsEffect::Done& done) ABSL_LOCKS_EXCLUDED(mu_);
  void OnBroadcast(const absl::Status& outcome) ABSL_LOCKS_EXCLUDED(mu_);

  // Each of these ends the connection.
  // At Rails' own word.
  void Disconnect();
  // For a deploy.
  void SendAway(Phase phase);
  // The process is gone.
  void Lose() ABSL_LOCKS_EXCLUDED(mu_);
  bool lost() const { return lost_; }
  // Rails has asked for what cannot be done, and has no way to learn that. It counts against the
  // call.
  void Fail(const absl::Status& why) ABSL_LOCKS_EXCLUDED(mu_);
  void Expel(Ending ending) { life_.End(Phase::kExpelled, std::move(ending)); }

 private:
  const std::shared_ptr<Process> process_;
  const Admission& admission_;
  Agenda& agenda_;
  Life& life_;
  Outcomes& outcomes_;
  Cell<bool> calling_;

  Mutex mu_;
  CondVar changed_;
  std::optional<Answer> answer_ ABSL_GUARDED_BY(mu_);
  std::optional<absl::Status> broadcast_ ABSL_GUARDED_BY(mu_);
  absl::Status failure_ ABSL_GUARDED_BY(mu_);
  std::atomic<bool> lost_ = false;  // Written under mu_.
};

// What a client is told when a stream of its has had a Gap, for which its protocol has no word.
Ending MissedEnding();

}  // namespace hawser::rails

#endif  // HAWSER_SERVER_CHANNEL_RAILS_LINE_H_
