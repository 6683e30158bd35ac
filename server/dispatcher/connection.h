#ifndef HAWSER_SERVER_DISPATCHER_CONNECTION_H_
#define HAWSER_SERVER_DISPATCHER_CONNECTION_H_

#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "server/channel/handshake.h"
#include "server/codec/frame.h"
#include "server/dispatcher/doorstep.h"
#include "server/dispatcher/progress.h"
#include "server/dispatcher/session.h"
#include "server/replay/framer.h"

namespace hawser {

// One client's stream as the core sees it, whichever listener it came through. It takes parsed
// frames and queues them as jobs, and what it has to say goes into its outbox. Its pump and its
// jobs share it.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(const SharedParts& parts, std::string peer, std::shared_ptr<ReadyList> ready_list);
  ~Connection();

  // For the stream's I/O thread.

  // Starts the admission, which ends in a Welcome or a Goodbye.
  void Open(Handshake handshake, TokenIn token_in);
  void Open(const SharedParts& parts, Delegate::Make make_delegate);
  // False during the admission, and while the queue is too long. When that changes, the outbox is
  // woken.
  bool wants_frames() const {
    const bool room = doorstep_ ? !doorstep_->frame : phase() == Phase::kOpen && !queue().paused();
    return room && registry_.accepting();
  }
  // A frame that the codec has refused ends the connection.
  void Receive(absl::StatusOr<Frame> frame);
  // To be called whenever the outbox is woken, since other threads can only ask for the end. This
  // one queues the last job, behind the last frame. Returns the state that it acted on.
  Outbox::State FollowOutbox();
  Framer& framer() { return framer_; }
  // Ends a connection whose admission is overdue, whose token has expired, whose identity has been
  // banned, or whose Goodbye a stuck handler is holding up.
  void CheckDeadlines(Time now);
  // Nothing more can be read or written. Its slot is free at once, whatever is still to run.
  void OnStreamGone();

  // For any thread.

  // See Life::End.
  void End(Phase phase, Ending ending) { life_.End(phase, std::move(ending)); }
  // Expels the client if it has a subscription that is no longer granted.
  void ReviewGrants() { session_.ReviewGrants(); }

  uint64_t id() const { return admission_.id(); }
  const std::string& peer() const { return peer_; }
  Time opened() const { return admission_.arrived(); }
  // Empty until the client is admitted.
  std::string_view identity() const { return admission_.sender().identity; }
  Phase phase() const { return life_.phase(); }
  bool waits_for_log() const { return agenda_.bytes_in_log() > 0; }
  const SerialQueue& queue() const { return agenda_.queue(); }
  Progress& progress() { return progress_; }
  Outbox& outbox() { return *outbox_; }
  Subscriber& subscriber() { return subscriber_; }

 private:
  OwnParts own_parts() { return {*outbox_, account_, admission_, agenda_, subscriber_, life_}; }
  // Returns false if it has turned the client away.
  bool Register(Handshake& handshake);
  // Starts the admission that has waited on the doorstep, with that command's token if any.
  void Knock(const commands::Authenticate* with);
  void Accept(Frame frame);
  void QueueAdmission(Applicant applicant);
  void Admit(Applicant& applicant);
  void AdmitByDelegate();
  void Conclude(Handshake& handshake, const absl::Status& verdict, Time asked);
  void Refuse(const absl::Status& why) { End(Phase::kExpelled, admission_.Refuse(why)); }
  void QueueLastJob();

  const LiveOptions& options_;
  const Executor& executor_;
  Timers& timers_;
  Outcomes& outcomes_;
  const Gatekeeper& gatekeeper_;
  const BuiltIns& built_ins_;
  Registry& registry_;
  const uint64_t log_id_;

  const std::string peer_;
  const std::shared_ptr<Outbox> outbox_;
  const std::shared_ptr<Budget::Account> account_;
  Admission admission_;
  Agenda agenda_;
  Subscriber subscriber_;
  Life life_{*outbox_, subscriber_, agenda_};
  Session session_;
  Progress progress_;

  // Only the I/O thread touches these.
  Framer framer_;
  Lease slot_;
  std::unique_ptr<Doorstep> doorstep_;
  bool token_may_come_ = false;  // In the next frame, which is the first.
  uint64_t accepted_ = 0;        // Commands.
  bool last_job_queued_ = false;
  Time goodbye_by_ = Time::max();
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_CONNECTION_H_
