#include "server/dispatcher/publish_job.h"

#include "base/status.h"

namespace hawser {
namespace {

absl::StatusOr<Bytes> Encode(std::span<const Backplane::Group> groups) {
  google::protobuf::Arena arena;
  auto& response = *google::protobuf::Arena::CreateMessage<v1::PublishResponse>(&arena);
  for (const auto& [publications, first] : groups) {
    HAWSER_RETURN_IF_ERROR(first.status());
    for (size_t i = 0; i < publications.size(); ++i) {
      v1::Position& position = *response.add_positions();
      position.set_epoch(first->epoch);
      position.set_offset(first->offset + i);
    }
  }
  return Bytes::Copy(response.SerializeAsString());
}

}  // namespace

Job::Step PublishJob::Next() {
  if (admission_is_next_) return {dispatcher_.gatekeeper().admission(), 1};
  return {&dispatcher_.catalog().publish, frame_.commands};
}

void PublishJob::Admit(Time now) {
  handshake_.deadline = now + dispatcher_.options().auth_timeout;
  const absl::Status& status = admission_.emplace(dispatcher_.gatekeeper().Admit(handshake_));
  if (!admission_is_next_ && status.ok()) return;  // There was nothing to decide.
  dispatcher_.outcomes().Record(
      {&dispatcher_.gatekeeper().door(), arrival_, now, handshake_.traceparent()},
      {0, handshake_.identity}, status);
}

bool PublishJob::Run(Time now) {
  if (!admission_) Admit(now);
  if (std::exchange(admission_is_next_, false)) return false;
  if (!admission_->ok()) {
    respond_(*admission_);
    return true;
  }
  auto respond =
      [&outcomes = dispatcher_.outcomes(),
       attempt = Attempt{&dispatcher_.catalog().publish, arrival_, now, handshake_.traceparent()},
       identity = handshake_.identity,
       reply = std::move(respond_)](absl::StatusOr<Bytes> response) mutable {
        outcomes.Record(attempt, {0, identity}, response.status());
        reply(std::move(response));
      };
  absl::StatusOr<std::vector<Backplane::Group>> groups = Check();
  if (!groups.ok()) {
    respond(groups.status());
    return true;
  }
  dispatcher_.backplane().Publish(
      *std::move(groups), handshake_.identity,
      [respond = std::move(respond)](auto outcomes, Wakeups& /*wakeups*/) mutable {
        respond(Encode(outcomes));
      });
  dispatcher_.ShedBacklog();
  return true;
}

absl::StatusOr<std::vector<Backplane::Group>> PublishJob::Check() const {
  const std::vector<Publication>& all = frame_.publications;
  std::vector<Backplane::Group> groups;
  for (size_t i = 0, first = 0; i < all.size(); ++i) {
    absl::Status status = dispatcher_.gatekeeper().CheckFit(all[i]);
    if (i == 0 || !all[i].SameTopic(all[first])) {
      status.Update(dispatcher_.gatekeeper().CheckPublish(all[i].topic, handshake_.grants));
      groups.emplace_back();
      first = i;
    }
    if (!status.ok())
      return Blame(fmt::format("nothing was published: publications[{}]", i), status);
    groups.back().publications = {&all[first], i + 1 - first};
  }
  return groups;
}

}  // namespace hawser
