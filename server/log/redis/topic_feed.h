#ifndef HAWSER_SERVER_LOG_REDIS_TOPIC_FEED_H_
#define HAWSER_SERVER_LOG_REDIS_TOPIC_FEED_H_

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "base/string_map.h"
#include "server/hub/mirror.h"
#include "server/log/redis/link_pair.h"

namespace hawser::redis {

// Keeps the hub's copy of each topic that has subscribers in step with Redis. It belongs to the
// Redis thread.
//
// An announcement that follows on from the hub's head goes straight in. For all else, such as a new
// subscriber, a hole or a reconnect, it has Redis report the topic. A report comes on the same
// connection as the announcements, and in order with them, so nothing needs holding back: an
// announcement that does not fit is dropped, and the report that follows it covers it.
class TopicFeed {
 public:
  TopicFeed(const Config& config, const Names& names, Mirror& mirror)
      : config_(config), names_(names), mirror_(mirror) {}

  void Add(uint64_t id, const std::string& topic, const Start& start,
           absl::AnyInvocable<void()> ready);
  void Remove(uint64_t id, const std::string& topic);

  // Null during an outage.
  void Use(LinkPair* links);
  void OnAnnouncement(std::string_view topic, std::string_view payload, Wakeups& wakeups);
  void OnReport(std::string_view payload, Wakeups& wakeups);
  // Once a second.
  void Renew();
  void Send();

  size_t size() const { return topics_.size(); }
  Counter catch_ups;

 private:
  // A call of Add that is not yet ready.
  struct Waiter {
    Start start;
    absl::AnyInvocable<void()> ready;
    // The head in the first report that was asked for after it came.
    std::optional<uint64_t> head;
    bool asked = false;
  };

  // A topic that is being kept in step.
  struct Watch {
    const std::string topic;
    int leases = 0;
    std::map<uint64_t, Waiter> waiters;
    bool known = false;   // It has had a report, so the hub's copy has Redis's epoch.
    bool asking = false;  // A report is on its way, or will be asked for.
    bool behind = false;  // The hub lacks the newest messages.
    bool ended = false;   // It is no longer in `topics_`, so its questions are void.
    Time renewal;
  };

  enum class Direction { kNone, kForward, kBackward };
  // A request for a report, and for the runs on one side of an offset.
  struct Question {
    std::shared_ptr<Watch> watch;
    Direction direction;
    uint64_t from;
  };

  void Subscribe(const std::shared_ptr<Watch>& watch);
  // REQUIRES: the caller shares in owning it.
  void EndIfUnwanted(Watch& watch);
  void Ask(const std::shared_ptr<Watch>& watch);
  // Acts on a whole report, in which `newest` is the topic's head in Redis.
  void Conclude(const Question& question, Position newest, Wakeups& wakeups);
  // Puts the report's runs after the hub's head, and skips ahead if Redis has lost them.
  void CatchUp(const std::string& topic, Position newest, Wakeups& wakeups);
  // Puts the report's runs before the hub's oldest. Returns false if that added nothing.
  bool ExtendHistory(const Question& question, uint64_t epoch);
  // Calls those that have all they asked for, or all that Redis has if there is `nothing_older`.
  void ServeWaiters(Watch& watch, uint64_t newest, bool new_epoch, bool nothing_older);
  // The offset after which the waiter needs history, if the hub does not reach back that far.
  static std::optional<uint64_t> Lacks(const Waiter& waiter, const Mirror::Extent& extent);

  const Config& config_;
  const Names& names_;
  Mirror& mirror_;
  LinkPair* links_ = nullptr;
  StringMap<std::shared_ptr<Watch>> topics_;
  std::deque<std::shared_ptr<Watch>> to_ask_;
  std::deque<Question> asked_;
  int asked_weight_ = 0;
  std::vector<std::string> report_;  // The runs so far.
  std::string last_announced_;       // Redis repeats an announcement for each pattern that matches.
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_TOPIC_FEED_H_
