#ifndef HAWSER_SERVER_LOG_REDIS_PARTITION_LINK_H_
#define HAWSER_SERVER_LOG_REDIS_PARTITION_LINK_H_

#include <deque>
#include <memory>
#include <string>
#include <utility>

#include "server/codec/mark.h"
#include "server/log/redis/link_pair.h"
#include "server/log/redis/migration.h"
#include "server/log/redis/net/locator.h"
#include "server/log/redis/tail.h"

namespace hawser::redis {

// Keeps one partition open, wherever that is, and reads its log. It belongs to the Redis thread.
//
//   Closed ──→ Opening ──→ Open ──→ Closing ──→ Closed
//
// A partition that has only moved goes round quietly: its scripts are answered before the links
// close, and new ones wait. A failure closes it from any phase, and is an outage. So is a move that
// takes longer than the timeout. An outage lasts until a write has worked again.
class PartitionLink {
 public:
  // It keeps its arguments.
  PartitionLink(const Config& config, Dialler& dialler, const Locator& locator, size_t partition,
                Tail::Reader& reader);

  void Work(Time now);

  // `done` is called exactly once, and later, with one of LinkPair's errors if it fails. A publish
  // fails alone. No client can make another script fail, so that is an outage.
  // REQUIRES: open().
  void Run(Script script, const Link::Command& arguments, LinkPair::OnAnswer done);
  // The same, but `done` waits until the log has been read as far as the answer. It gets no
  // wakeups and no answer if the script should be run again.
  using InOrder = absl::AnyInvocable<void(const Answer&, Wakeups*)>;
  void RunInOrder(Script script, const Link::Command& arguments, InOrder done);

  // Closes the partition if its server is no longer the one that it was opened on, or if a broker
  // of 0.1 has come. REQUIRES: open().
  void Recheck();
  // Says that a write has worked since it was opened.
  void Confirm();

  bool open() const { return phase_ == Phase::kOpen; }
  bool ready() const { return open() && confirmed_; }
  // How often it has been opened.
  uint64_t openings() const { return openings_; }
  // UNAVAILABLE, with the cause, during an outage.
  const absl::Status& outage() const { return outage_; }
  const std::string& address() const { return target_.address; }
  size_t number() const { return partition_; }
  Duration timeout() const { return config_.timeout; }
  Tail& tail() { return tail_; }
  // The mark of an address that has been read.
  Mark MarkAt(uint64_t address) const {
    return {address, partition_, static_cast<uint32_t>(tail_.timeline())};
  }
  Mark settled() const { return MarkAt(LastAddressIn(tail_.settled())); }

 private:
  enum class Phase { kClosed, kOpening, kOpen, kClosing };

  void FollowRoute();

  // The steps of opening, in order.
  void Dial();
  void Open(const LinkPair::Facts& facts);
  void Migrate();
  void ReadLog(bool wait);

  // Each returns false after it has dealt with the error, and the links may then be gone.
  bool Check(const absl::Status& status);
  bool Check(const absl::StatusOr<LinkPair::Facts>& facts);
  // Opens it again, once no script is unanswered.
  void Move(const absl::Status& cause);
  void Fail(const absl::Status& cause);
  void Close(const absl::Status& cause, Duration pause);
  absl::Status Blamed(const absl::Status& cause) const;

  const Config& config_;
  Dialler& dialler_;
  const Locator& locator_;
  const size_t partition_;
  Tail tail_;

  Phase phase_ = Phase::kClosed;
  Locator::Route route_ = absl::AbortedError("");  // As the locator last had it.
  LinkPair::Target target_;
  bool redirected_ = false;  // The target is a server's word, and not the locator's.
  Time next_dial_;
  std::unique_ptr<Migration> migration_;
  std::unique_ptr<LinkPair> links_;
  std::deque<LinkPair::OnAnswer> unanswered_;
  std::string replication_id_;
  uint64_t openings_ = 0;
  bool confirmed_ = false;

  // Whether version 1 may have left topics behind, and whether its broker was seen.
  bool must_migrate_ = true;
  bool saw_old_broker_ = false;

  absl::Status outage_;
  // Why it is not ready, and when that becomes an outage.
  absl::Status delay_ = absl::UnavailableError("Redis has not answered yet");
  Time deadline_;
  absl::BitGen random_;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_PARTITION_LINK_H_
