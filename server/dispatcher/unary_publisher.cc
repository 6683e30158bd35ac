#include "server/dispatcher/unary_publisher.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/status.h"
#include "server/budget/costs.h"
#include "server/dispatcher/queue_room.h"

namespace hawser {
namespace {

// On a Redis Cluster, some groups may be published while others fail.
absl::StatusOr<PublishOutcome> OutcomeOf(std::span<const MessageLog::Group> groups,
                                         bool report_each) {
  PublishOutcome outcome;
  auto& [positions, failures, duplicates] = outcome;
  size_t published = 0;
  for (const auto& [publications, first, duplicate] : groups) {
    if (duplicate) duplicates.push_back(positions.size());
    if (first.ok()) {
      for (size_t i = 0; i < publications.size(); ++i)
        positions.push_back({first->epoch, first->offset + i});
      published += publications.size();
      continue;
    }
    auto failure = std::ranges::find(failures, first.status(), &PublishOutcome::Failure::cause);
    if (failure == failures.end()) failure = failures.insert(failure, {first.status()});
    for (size_t i = 0; i < publications.size(); ++i) {
      failure->indexes.push_back(positions.size());
      positions.emplace_back();
    }
  }
  if (published == 0 && failures.size() == 1) return failures.front().cause;
  if (failures.empty() || report_each) return outcome;
  // Not the cause's own code, which would invite the caller to send everything again.
  return Error(Code::kUnknown,
               "{} of the {} messages were published, and report_each would say which; "
               "publications[{}]: {}",
               published, positions.size(), failures.front().indexes.front(),
               MessageOf(failures.front().cause));
}

}  // namespace

class UnaryPublisher::CallJob final : public Job {
 public:
  CallJob(UnaryPublisher& owner, std::weak_ptr<SerialQueue> queue, Handshake handshake, Frame frame,
          size_t bytes, Respond respond)
      : Job(frame.commands + (owner.gatekeeper_.needs_a_worker() ? 1 : 0), bytes),
        owner_(owner),
        queue_(std::move(queue)),
        applicant_{std::move(handshake)},
        frame_(std::move(frame)),
        respond_(std::move(respond)),
        admission_is_next_(owner.gatekeeper_.needs_a_worker()) {
    owner_.commands_.Add(frame_.commands);
    owner_.bytes_.Add(bytes);
  }

  ~CallJob() override {
    owner_.commands_.Subtract(frame_.commands);
    owner_.bytes_.Subtract(bytes());
  }

  Step Next() override {
    if (admission_is_next_) return {&owner_.built_ins_.admission, applicant_.has_waited ? 0U : 1U};
    return {&owner_.built_ins_.publish, frame_.commands};
  }

  bool Run(Time now) override {
    if (!admission_) Admit(now);
    if (!admission_) return false;  // It waits for a key.
    if (std::exchange(admission_is_next_, false)) return false;
    admission_->ok() ? Publish(now) : respond_(*admission_);
    return true;
  }

 private:
  void Admit(Time now) {
    handshake_.deadline = now + owner_.options_->auth_timeout;
    admission_ = owner_.gatekeeper_.Admit(applicant_,
                                          [&] { return owner_.executor_.Suspend(queue_.lock()); });
    if (!admission_) return;
    const absl::Status& status = *admission_;
    if (!admission_is_next_ && status.ok()) return;  // There was nothing to decide.
    owner_.outcomes_.Record({&owner_.built_ins_.admission, arrival_, now, handshake_.traceparent()},
                            {0, handshake_.identity}, status);
  }

  void Publish(Time now) {
    auto answer = [&outcomes = owner_.outcomes_,
                   attempt =
                       Attempt{&owner_.built_ins_.publish, arrival_, now, handshake_.traceparent()},
                   identity = handshake_.identity,
                   respond = std::move(respond_)](absl::StatusOr<PublishOutcome> result) mutable {
      const bool partial = result.ok() && !result->failures.empty();
      outcomes.Record(attempt, {0, identity},
                      partial ? result->failures.front().cause : result.status());
      respond(std::move(result));
    };
    absl::StatusOr<std::vector<MessageLog::Group>> groups = CheckAndGroup();
    if (!groups.ok()) return answer(groups.status());
    owner_.log_.Publish(
        *std::move(groups), {handshake_.identity},
        [answer = std::move(answer), each = frame_.report_each](
            auto outcomes, Wakeups& /*wakeups*/) mutable { answer(OutcomeOf(outcomes, each)); });
  }

  absl::StatusOr<std::vector<MessageLog::Group>> CheckAndGroup() const {
    const std::vector<Publication>& all = frame_.publications;
    std::vector<MessageLog::Group> groups;
    for (size_t i = 0, first = 0; i < all.size(); ++i) {
      absl::Status status = CheckFit(all[i], *owner_.options_);
      const bool new_topic = i == 0 || !all[i].SameTopic(all[first]);
      if (new_topic)
        status.Update(
            owner_.gatekeeper_.CheckPublish(all[i].topic, handshake_.grants, handshake_.identity));
      if (new_topic || !all[i].key.empty() || !all[first].key.empty()) {
        groups.emplace_back();
        first = i;
      }
      if (!status.ok())
        return Blame(fmt::format("nothing was published: publications[{}]", i), status);
      groups.back().publications = {&all[first], i + 1 - first};
    }
    return groups;
  }

  UnaryPublisher& owner_;
  const std::weak_ptr<SerialQueue> queue_;  // It owns this job.
  Applicant applicant_;
  Handshake& handshake_ = applicant_.handshake;
  const Frame frame_;
  Respond respond_;
  bool admission_is_next_;
  std::optional<absl::Status> admission_;
  const Time arrival_ = Clock::now();
};

UnaryPublisher::UnaryPublisher(const SharedParts& parts)
    : options_(parts.options),
      executor_(parts.executor),
      log_(parts.log),
      outcomes_(parts.outcomes),
      gatekeeper_(parts.gatekeeper),
      built_ins_(parts.built_ins),
      registry_(parts.registry) {}

void UnaryPublisher::Publish(Handshake handshake, Parse parse, Respond respond) {
  const auto refused = [&](const absl::Status& status) {
    if (status.ok()) return false;
    const Time now = Clock::now();
    outcomes_.Record({&built_ins_.publish, now, now, handshake.traceparent()}, {}, status);
    respond(status);
    return true;
  };
  if (refused(CheckRoom())) return;
  absl::StatusOr<Frame> frame = parse();
  if (refused(frame.status())) return;
  const size_t bytes = frame->footprint() + CostOf(handshake);
  if (refused(CheckRoomInQueue(executor_, *options_, bytes, /*prompt=*/true))) return;
  const auto queue = std::make_shared<SerialQueue>(0);
  executor_.Submit(queue, std::make_unique<CallJob>(*this, queue, std::move(handshake),
                                                    *std::move(frame), bytes, std::move(respond)));
}

absl::Status UnaryPublisher::CheckRoom() const {
  if (!registry_.accepting()) return ShutdownEnding().status;
  // Streams may have filled the queue with commands that only wait for each other.
  if (executor_.full() &&
      (executor_.busy() ||
       std::cmp_greater(commands_.Get() * Executor::kShares, options_->max_queue) ||
       bytes_.Get() * Executor::kShares > options_->max_queue_size)) {
    return (executor_.full_of_bytes() ? Limit("max-queue-size") : Limit("max-queue"))
        .Exceeded("the broker's queue is full; nothing was published, so try again later");
  }
  return CheckRoomIn(log_);
}

}  // namespace hawser
