#include "server/dispatcher/publish_job.h"

#include <algorithm>

#include "base/status.h"

namespace hawser {

Job::Step PublishJob::Next() {
  if (admission_is_next_) return {dispatcher_.gatekeeper().admission(), 1};
  return {&dispatcher_.catalog().publish, frame_.commands};
}

bool PublishJob::Run() {
  if (!admission_) {
    handshake_.deadline = Clock::now() + dispatcher_.options().auth_timeout;
    admission_ = dispatcher_.gatekeeper().Admit(handshake_);
  }
  if (std::exchange(admission_is_next_, false)) return false;
  absl::StatusOr<Bytes> response = Publish();
  if (!response.ok()) dispatcher_.CountError(response.status());
  dispatcher_.ShedBacklog();
  respond_(std::move(response));
  return true;
}

absl::StatusOr<Bytes> PublishJob::Publish() {
  HAWSER_RETURN_IF_ERROR(*admission_);
  std::span<const Publication> rest = frame_.publications;
  for (size_t i = 0; i < rest.size(); ++i) {
    absl::Status status = dispatcher_.gatekeeper().CheckFit(rest[i]);
    if (i == 0 || !rest[i].SameTopic(rest[i - 1])) {
      status.Update(Gatekeeper::CheckPublish(rest[i].topic, handshake_.grants));
    }
    if (!status.ok())
      return Blame(fmt::format("nothing was published: publications[{}]", i), status);
  }

  google::protobuf::Arena arena;
  auto& response = *google::protobuf::Arena::CreateMessage<v1::PublishResponse>(&arena);
  const Time now = Clock::now();
  Wakeups wakeups;
  while (!rest.empty()) {
    const auto end = std::find_if(rest.begin(), rest.end(), [&](const Publication& next) {
      return !next.SameTopic(rest.front());
    });
    const Position first =
        dispatcher_.hub().Publish({rest.begin(), end}, handshake_.identity, now, wakeups);
    for (int64_t i = 0; i < end - rest.begin(); ++i) {
      v1::Position& position = *response.add_positions();
      position.set_epoch(first.epoch);
      position.set_offset(first.offset + i);
    }
    rest = {end, rest.end()};
  }
  return Bytes::Copy(response.SerializeAsString());
}

}  // namespace hawser
