#include "server/log/redis/partition_link.h"

#include "base/status.h"

namespace hawser::redis {

using std::chrono::milliseconds;

PartitionLink::PartitionLink(const Config& config, Dialler& dialler, const Locator& locator,
                             size_t partition, Tail::Reader& reader)
    : config_(config),
      dialler_(dialler),
      locator_(locator),
      partition_(partition),
      tail_(reader),
      deadline_(Clock::now() + config.timeout) {}

void PartitionLink::Work(Time now) {
  if (locator_.RouteOf(partition_) != route_) FollowRoute();
  if (phase_ == Phase::kClosing && unanswered_.empty()) Close(delay_, milliseconds(10));
  if (phase_ == Phase::kClosed && now >= next_dial_) {
    if (route_.ok() || redirected_) {
      Dial();
    } else if (absl::IsAborted(route_.status())) {
      delay_ = absl::UnavailableError(route_.status().message());
    } else {
      outage_ = route_.status();
    }
  }
  if (!ready() && outage_.ok() && now >= deadline_) outage_ = delay_;
}

void PartitionLink::FollowRoute() {
  route_ = locator_.RouteOf(partition_);
  // A server that works is not left just because nobody can say where the partition is.
  if (route_.ok() ? *route_ == target_.address : !absl::IsAborted(route_.status())) return;
  if (phase_ != Phase::kClosed) {
    Move(route_.ok() ? absl::AbortedError("it is no longer the primary") : route_.status());
  }
  redirected_ = false;
  next_dial_ = {};
}

void PartitionLink::Dial() {
  if (!redirected_) target_ = {*route_};
  phase_ = Phase::kOpening;
  links_ = std::make_unique<LinkPair>(config_, dialler_, target_, partition_, locator_.partitions(),
                                      tail_, [this](const absl::Status& cause) { Fail(cause); });
  links_->LoadScripts();
  links_->Inspect([this](const absl::StatusOr<LinkPair::Facts>& facts) {
    if (Check(facts)) Open(*facts);
  });
}

void PartitionLink::Open(const LinkPair::Facts& facts) {
  replication_id_ = facts.replication_id;
  links_->Run(Script::kOpen, {replication_id_, std::to_string(links_->Fresh(31))},
              [this](const absl::StatusOr<Answer>& answer) {
                if (!Check(answer.status())) return;
                Unpacker forks(answer->result[1].text());
                tail_.Resume(answer->result[0].integer(), TakeForks(forks), answer->batch);
                // No broker gets to work before the migration is complete.
                const bool in_use = answer->result[2].integer() != 0;
                if (links_->on_cluster() || (in_use && !saw_old_broker_)) must_migrate_ = false;
                must_migrate_ ? Migrate() : ReadLog(/*wait=*/false);
              });
}

void PartitionLink::Migrate() {
  delay_ = Blamed(absl::UnavailableError("what Hawser 0.1 has stored is being migrated"));
  if (!outage_.ok()) outage_ = delay_;
  migration_ = std::make_unique<Migration>(config_, *links_, [this](const absl::Status& status) {
    if (!Check(status)) return;
    must_migrate_ = false;
    if (std::exchange(saw_old_broker_, false)) tail_.ReportLoss();
    ReadLog(/*wait=*/false);
  });
}

// The partition is open once the first read has shown that this link works too.
void PartitionLink::ReadLog(bool wait) {
  links_->ReadLog(wait, [this](const absl::StatusOr<Reply>& entries) {
    if (!Check(entries.status())) return;
    if (phase_ == Phase::kOpening) {
      phase_ = Phase::kOpen;
      ++openings_;
    }
    if (!tail_.Take(*entries)) return Move(absl::AbortedError("its log has forked"));
    ReadLog(/*wait=*/true);
  });
}

void PartitionLink::Run(Script script, const Link::Command& arguments, LinkPair::OnAnswer done) {
  unanswered_.push_back(std::move(done));
  links_->Run(script, arguments, [this, script](absl::StatusOr<Answer> answer) {
    LinkPair::OnAnswer caller = std::move(unanswered_.front());
    unanswered_.pop_front();
    if (answer.ok()) {
      tail_.Saw(answer->batch);
      return caller(std::move(answer));
    }
    const absl::Status error = Blame("Redis at " + target_.address, answer.status());
    if (script != Script::kPublish || absl::IsAborted(error)) {
      Check(answer.status());
    } else if (!absl::IsResourceExhausted(error)) {
      Move(answer.status());  // Opening it again shows whether this is an outage.
    }
    caller(error);
  });
}

void PartitionLink::RunInOrder(Script script, const Link::Command& arguments, InOrder done) {
  Run(script, arguments, [this, done = std::move(done)](absl::StatusOr<Answer> answer) mutable {
    if (!answer.ok()) return done({}, nullptr);
    const uint64_t batch = answer->batch;
    tail_.After(batch, [answer = *std::move(answer), done = std::move(done)](
                           Wakeups* wakeups) mutable { done(answer, wakeups); });
  });
}

void PartitionLink::Recheck() {
  links_->Inspect([this](const absl::StatusOr<LinkPair::Facts>& facts) {
    if (Check(facts) && facts->replication_id != replication_id_) {
      Move(absl::AbortedError("its replication id has changed"));
    }
  });
}

void PartitionLink::Confirm() {
  if (!open()) return;
  confirmed_ = true;
  outage_ = absl::OkStatus();
}

bool PartitionLink::Check(const absl::Status& status) {
  if (!status.ok()) absl::IsAborted(status) ? Move(status) : Fail(status);
  return status.ok();
}

bool PartitionLink::Check(const absl::StatusOr<LinkPair::Facts>& facts) {
  if (!Check(facts.status())) return false;
  if (!facts->has_old_broker) return true;
  must_migrate_ = saw_old_broker_ = true;
  return Check(absl::UnavailableError(
      "a broker of Hawser 0.1 is attached to it, and the two versions cannot share messages; stop "
      "every broker of 0.1"));
}

void PartitionLink::Move(const absl::Status& cause) {
  delay_ = Blamed(cause);
  if (ready()) deadline_ = Clock::now() + config_.timeout;
  if (const auto& redirect = links_->redirect()) {
    target_ = *redirect;
    redirected_ = true;
  }
  if (phase_ == Phase::kOpening) return Close(delay_, milliseconds(outage_.ok() ? 20 : 200));
  phase_ = Phase::kClosing;
}

void PartitionLink::Fail(const absl::Status& cause) {
  outage_ = Blamed(cause);
  redirected_ = false;
  Close(outage_, milliseconds(ready() ? 0 : absl::Uniform(random_, 100, 500)));
}

void PartitionLink::Close(const absl::Status& cause, Duration pause) {
  phase_ = Phase::kClosed;
  confirmed_ = false;
  next_dial_ = Clock::now() + pause;
  links_ = nullptr;
  migration_ = nullptr;
  tail_.CancelWaits();
  for (auto& caller : std::exchange(unanswered_, {})) caller(absl::UnknownError(cause.message()));
}

absl::Status PartitionLink::Blamed(const absl::Status& cause) const {
  return Error(Code::kUnavailable, "Redis at {}: {}", target_.address, MessageOf(cause));
}

}  // namespace hawser::redis
