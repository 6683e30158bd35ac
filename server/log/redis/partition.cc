#include "server/log/redis/partition.h"

namespace hawser::redis {

constexpr size_t kRoomToHoldRuns = 8 * kMiB;

Partition::Partition(const Shared& shared, size_t number)
    : link(shared.config, shared.dialler, shared.locator, number, *this),
      topics(link, shared.mirror, shared.config.lifetime(),
             kRoomToHoldRuns / shared.locator.partitions()),
      presence(link, shared.board),
      patterns_(shared.patterns),
      inquiries_(shared.inquiries) {}

void Partition::Work(Time now, std::string_view report, bool wants_reports) {
  link.Work(now);
  heartbeat.Work(now, {report, wants_reports, presence.HasSent(heartbeat.name())});
  if (!link.ready() || heartbeat.has_left()) return;
  topics.Work(now);
  presence.Work(heartbeat.name());
}

bool Partition::OnBatch(const Batch& batch, Wakeups& wakeups) {
  switch (batch.kind) {
    case Batch::kMessages:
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
    default:
      return true;
  }
}

void Partition::OnLoss(Tail::Loss loss, Wakeups& wakeups) {
  presence.OnLoss();
  if (loss == Tail::Loss::kMembers) return;
  topics.OnLoss();
  patterns_.OnLoss(wakeups);
}

}  // namespace hawser::redis
