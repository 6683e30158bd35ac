#ifndef HAWSER_SERVER_LOG_REDIS_PARTITIONS_H_
#define HAWSER_SERVER_LOG_REDIS_PARTITIONS_H_

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "metrics/instruments.h"
#include "server/log/redis/health.h"
#include "server/log/redis/partition.h"
#include "server/log/redis/pattern_past.h"
#include "server/log/redis/publisher.h"

namespace hawser::redis {

// All of the log that belongs to the Redis thread. It finds out how many partitions there are, and
// takes each call to the right one. It has no socket of its own, and never blocks.
class Partitions {
 public:
  // It keeps its arguments.
  Partitions(const Config& config, Dialler& dialler, Mirror& mirror, PresenceBoard& board,
             Bans& bans);

  // These three start what MessageLog's methods of the same names do. It lasts until End is called
  // with the same id.
  void Feed(uint64_t id, std::string pattern, const Start& start, uint64_t flow,
            MessageLog::InOutage in_outage, MessageLog::Done done);
  void AddMember(uint64_t id, std::string topic, std::string member);
  void FeedMembers(uint64_t id, std::string topic, Lease until_known);
  void End(uint64_t id);

  void Publish(Publisher::Requests requests);
  void Recall(std::string_view topic) { Of(topic).topics.Recall(topic); }
  void Ask(std::string_view question, MessageLog::Answered done);
  void StoreBan(const Ban& ban, MessageLog::Done done);
  void SetReport(std::string report) { report_ = std::move(report); }
  // The other brokers' reports, if there are new ones.
  std::optional<std::vector<std::string>> TakeReports() { return std::exchange(reports_, {}); }

  // Sends all that is due. To be called after anything else, and whenever links have called back.
  void Work(Time now);
  // True if each partition is either ready or in an outage.
  bool settled() const { return settled_; }
  // True while Redis is being asked for the bans.
  bool awaits_bans() const { return !partitions_.empty() && partitions_.front().bans->listing(); }
  // Takes this broker off Redis once all has been sent. Returns true when there is no more to do.
  bool Leave();

  // Any thread may call the rest.
  BackplaneStats Read() const;
  // The result belongs to the Redis thread.
  std::shared_ptr<PatternPast> MakePast(PastReader::Query query) {
    return std::make_shared<PatternPast>(partitions_, shared_.config.retention, replays_,
                                         std::move(query));
  }
  const Health& health() const { return health_; }
  Publisher& publisher() { return publisher_; }
  const Publisher& publisher() const { return publisher_; }
  Inquiries& inquiries() { return inquiries_; }

 private:
  // What lasts until End. It starts once the partitions are known, and its flow's earlier
  // publishes are done.
  struct Holding {
    uint64_t flow;
    absl::AnyInvocable<Lease()> start;
    Lease lease;
  };
  // A feed that is not yet ready.
  struct Impatient {
    std::string pattern;
    MessageLog::Done done;
  };

  void Hold(uint64_t id, uint64_t flow, absl::AnyInvocable<Lease()> start);
  void Begin(uint64_t id);
  Partition& Of(std::string_view topic) {
    return partitions_[PartitionOf(topic, partitions_.size())];
  }
  // Null if none is ready.
  Partition* AnyReady();
  void Create();
  void FailImpatient();
  void Measure(Time now);

  const std::unique_ptr<Locator> locator_;
  PatternFeed patterns_;
  Inquiries inquiries_;
  const Partition::Shared shared_;
  Publisher publisher_;
  Publisher::Requests unrouted_;
  std::deque<Partition> partitions_;
  std::vector<const PartitionLink*> links_;
  std::map<uint64_t, Impatient> impatient_;  // Those that fail in an outage.
  absl::flat_hash_map<uint64_t, Holding> holdings_;
  const Lease replays_ = MakeLease([] {});
  std::string report_;
  std::optional<std::vector<std::string>> reports_;
  const Time deadline_;  // For the first word from Redis.
  bool settled_ = false;

  Health health_;
  Cell<uint64_t> catch_ups_;
  Gauge feeds_;
  Cell<Duration> oldest_wait_;
  Cell<Duration> beat_delay_;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_PARTITIONS_H_
