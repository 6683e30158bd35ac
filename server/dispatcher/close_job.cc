#include "server/dispatcher/close_job.h"

#include <utility>

namespace hawser {
namespace {

// A backend should hear Leave before the client's next Join, so the Goodbye waits for that, but no
// longer than this.
constexpr Duration kPatienceWithBackends = std::chrono::milliseconds(500);

}  // namespace

// The job shares it with each remote instance that is still leaving. It is said when the last of
// them lets go, if not before.
class CloseJob::Goodbye {
 public:
  Goodbye(std::shared_ptr<Outbox> outbox, uint64_t sequence)
      : outbox_(std::move(outbox)), sequence_(sequence) {}
  ~Goodbye() { Say(); }

  void Say() const { outbox_->SayGoodbye(sequence_); }

 private:
  const std::shared_ptr<Outbox> outbox_;
  const uint64_t sequence_;
};

CloseJob::CloseJob(Session& session, const OwnParts& own, StepKind& close, Timers& timers,
                   bool finish_replays)
    : Job(0, 0),
      session_(own.agenda.Share(session)),
      outbox_(own.outbox.shared_from_this()),
      agenda_(own.agenda),
      subscriber_(own.subscriber),
      close_(close),
      timers_(timers),
      finish_replays_(finish_replays) {}

Job::Step CloseJob::Next() {
  const Instances& instances = session_->instances();
  StepKind* leave =
      goodbye_ != nullptr ? instances.KindOfEviction(instances.first_handle()) : nullptr;
  return {leave != nullptr ? leave : &close_, 0};
}

bool CloseJob::Run(Time now) {
  if (goodbye_ == nullptr) {
    session_->Unprepare();
    goodbye_ = std::make_shared<Goodbye>(outbox_, session_->sequence());
    WaitForRepliesAndReplays();
    return false;
  }
  Instances& instances = session_->instances();
  if (instances.Evict(instances.first_handle(), goodbye_)) return false;
  subscriber_.Close();
  if (goodbye_.use_count() > 1) {
    timers_.At(now + kPatienceWithBackends, [weak = std::weak_ptr(goodbye_)] {
      if (const auto overdue = weak.lock()) overdue->Say();
    });
  }
  goodbye_.reset();
  if (const auto& delegate = session_->delegate()) delegate->Close();
  return true;
}

void CloseJob::WaitForRepliesAndReplays() {
  agenda_.AfterLog([](const absl::Status& /*already_reported*/) {});
  if (finish_replays_) subscriber_.AfterReplays(agenda_.Suspend());
}

}  // namespace hawser
