#ifndef HAWSER_SERVER_CLUSTER_TOPIC_FEED_H_
#define HAWSER_SERVER_CLUSTER_TOPIC_FEED_H_

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "base/string_map.h"
#include "server/cluster/line.h"
#include "server/hub/hub.h"

namespace hawser::cluster {

// Keeps the hub's copy of each topic that has subscribers in step with Redis. It belongs to the
// backplane's thread.
//
// An announcement that follows on from the hub's head goes straight in. For all else, such as a new
// subscriber, a hole or a new line, it has Redis report the topic. A report comes on the same
// connection as the announcements, and in order with them, so nothing needs holding back: an
// announcement that does not fit is dropped, and the report that follows it covers it.
class TopicFeed {
 public:
  TopicFeed(const Config& config, const Names& names, Hub& hub)
      : config_(config), names_(names), hub_(hub) {}

  void Add(uint64_t id, const std::string& topic, const Start& start,
           absl::AnyInvocable<void()> ready);
  void Remove(uint64_t id, const std::string& topic);

  // Null during an outage.
  void Use(Line* line);
  void OnAnnouncement(std::string_view topic, std::string_view payload, Wakeups& wakeups);
  void OnReport(std::string_view payload, Wakeups& wakeups);
  // Once a second.
  void Renew();
  void Send();

  size_t size() const { return topics_.size(); }
  Counter catch_ups;

 private:
  struct Waiter {
    Start start;
    absl::AnyInvocable<void()> ready;
    // The head in the first report that was asked for after it came.
    std::optional<uint64_t> head;
    bool asked = false;
  };

  struct Watch {
    const std::string topic;
    int leases = 0;
    std::map<uint64_t, Waiter> waiters;
    bool known = false;   // The hub's copy has been in step.
    bool asking = false;  // A report is on its way, or will be asked for.
    bool behind = false;  // The hub lacks the newest messages.
    bool ended = false;   // It is no longer in `topics_`, so its questions are void.
    Time renewal;
  };

  enum class Direction { kNone, kForward, kBackward };
  struct Question {
    std::shared_ptr<Watch> watch;
    Direction direction;
    uint64_t from;
  };

  void Subscribe(const std::shared_ptr<Watch>& watch);
  // REQUIRES: the caller shares in owning it.
  void EndIfUnwanted(Watch& watch);
  void Ask(const std::shared_ptr<Watch>& watch);
  void Conclude(const Question& question, Position newest, Wakeups& wakeups);
  // The offset after which the waiter needs history, if the hub does not reach back that far.
  static std::optional<uint64_t> Lacks(const Waiter& waiter, const Hub::Extent& extent);

  const Config& config_;
  const Names& names_;
  Hub& hub_;
  Line* line_ = nullptr;
  StringMap<std::shared_ptr<Watch>> topics_;
  std::deque<std::shared_ptr<Watch>> to_ask_;
  std::deque<Question> asked_;
  int asked_weight_ = 0;
  std::vector<std::string> report_;  // The runs so far.
  std::string last_announced_;       // Redis repeats an announcement for each pattern that matches.
};

}  // namespace hawser::cluster

#endif  // HAWSER_SERVER_CLUSTER_TOPIC_FEED_H_
