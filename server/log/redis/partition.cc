#include "server/log/redis/partition.h"

namespace hawser::redis {

constexpr size_t kRoomToHoldRuns = 8 * kMiB;

Partition::Partition(const Shared& shared, size_t number)
    : link(shared.config, shared.dialler, shared.locator, number, *this),
      topics(link, shared.mirror, shared.config.lifetime(),
             kRoomToHoldRuns / shared.locator.partitions()),
      presence(link, shared.board),
      frontier_(shared.mirror.frontier()),
      patterns_(shared.patterns),
      inquiries_(shared.inquiries) {
  if (number == 0) bans.emplace(link, shared.bans);
}

void Partition::Work(Time now, std::string_view report, bool wants_reports) {
  link.Work(now);
  FollowTimeline();
  heartbeat.Work(now, {report, wants_reports, presence.HasSent(heartbeat.name())});
  if (!link.ready() || heartbeat.has_left()) return;
  if (bans) bans->Work();
  names.Work();
  topics.Work(now);
  presence.Work(heartbeat.name());
}

bool Partition::OnBatch(const Batch& batch, Wakeups& wakeups) {
  switch (batch.kind) {
    case Batch::kMessages:
      FollowTimeline();
      return topics.OnMessages(batch, patterns_.size() > 0, wakeups);
    case Batch::kMembers:
      return presence.OnChanges(batch.text);
    case Batch::kQuestion:
      // Its asker has given up on this broker, and has told the operator so.
      if (!link.tail().catching_up()) inquiries_.OnQuestion(batch.text, link, heartbeat.name());
      return true;
    case Batch::kAnswer:
      inquiries_.OnAnswer(batch.text);
      return true;
    case Batch::kBans:
      if (bans) bans->OnChanges(batch.text);
      return true;
    default:
      return true;
  }
}

void Partition::OnLoss(Tail::Loss loss, Wakeups& wakeups) {
  presence.OnLoss();
  if (bans) bans->OnLoss();
  if (loss == Tail::Loss::kMembers) return;
  topics.OnLoss(wakeups);
  // A pattern either gets the Gap, or begins after the loss.
  const ReaderLock delivering(frontier_.gate());
  patterns_.OnLoss(wakeups);
  frontier_.Settle(link.settled());
}

void Partition::FollowTimeline() {
  if (std::exchange(timeline_, link.tail().timeline()) != link.tail().timeline()) {
    frontier_.Settle(link.settled());
  }
}

}  // namespace hawser::redis
