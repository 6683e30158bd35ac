#ifndef HAWSER_SERVER_DISPATCHER_PUBLISH_JOB_H_
#define HAWSER_SERVER_DISPATCHER_PUBLISH_JOB_H_

#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "server/channel/handshake.h"
#include "server/dispatcher/dispatcher.h"
#include "server/dispatcher/frame.h"
#include "server/executor/job.h"

namespace hawser {

// A unary Publish: the admission if that takes a step, then all of the publications or none.
class PublishJob final : public Job {
 public:
  using Respond = absl::AnyInvocable<void(absl::StatusOr<Bytes>)>;

  // It holds `bytes` of memory, and keeps `share` until it has run.
  PublishJob(Dispatcher& dispatcher, Handshake handshake, Frame frame, size_t bytes, Lease share,
             Respond respond)
      : Job(frame.commands + (dispatcher.gatekeeper().admission() ? 1 : 0), bytes),
        dispatcher_(dispatcher),
        handshake_(std::move(handshake)),
        frame_(std::move(frame)),
        share_(std::move(share)),
        respond_(std::move(respond)),
        admission_is_next_(dispatcher.gatekeeper().admission() != nullptr) {}

  Step Next() override;
  bool Run(Time now) override;

 private:
  void Admit(Time now);
  absl::StatusOr<std::vector<Backplane::Group>> Check() const;

  Dispatcher& dispatcher_;
  Handshake handshake_;
  const Frame frame_;
  const Lease share_;
  Respond respond_;
  bool admission_is_next_;
  std::optional<absl::Status> admission_;
  const Time arrival_ = Clock::now();
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_PUBLISH_JOB_H_
