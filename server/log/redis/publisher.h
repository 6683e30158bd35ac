#ifndef HAWSER_SERVER_LOG_REDIS_PUBLISHER_H_
#define HAWSER_SERVER_LOG_REDIS_PUBLISHER_H_

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "metrics/instruments.h"
#include "server/log/message_log.h"
#include "server/log/redis/busy_topics.h"
#include "server/log/redis/link_pair.h"

namespace hawser::redis {

// Takes publishes to Redis in order. Two scripts are in flight at most, and what gathers meanwhile,
// from any number of callers, is the next. It belongs to the Redis thread.
class Publisher {
 public:
  // One call of MessageLog::Publish. Any thread may make it, which is where the encoding happens.
  struct Request {
    Request(std::vector<MessageLog::Group> all, std::string_view sender,
            MessageLog::Published on_done);

    struct Run {
      size_t group;
      std::string topic;
      size_t messages;
      std::string bytes;
    };

    std::vector<MessageLog::Group> groups;
    MessageLog::Published done;
    std::vector<Run> runs;
    Time made = Clock::now();
    size_t bytes = 0;
    size_t sent = 0;
    size_t answered = 0;
  };

  Publisher(const Config& config, const Names& names)
      : names_(names), history_size_(std::to_string(config.history_size)) {}

  void Add(std::unique_ptr<Request> request) { requests_.push_back(std::move(request)); }
  void Send(LinkPair& links);
  // Fails all that it has, because Redis is away.
  void Fail(const absl::Status& cause);
  bool idle() const { return requests_.empty(); }
  Duration OldestWait(Time now) const {
    return idle() ? Duration::zero() : now - requests_.front()->made;
  }

  // Any thread may use these. Whoever makes a request adds its bytes.
  Gauge pending_bytes;
  Counter published;
  Counter published_bytes;
  Counter refused_as_full;
  Histogram round_trip;
  BusyTopics busy_topics;

 private:
  absl::Status Answer(const redisReply& reply, size_t runs);
  void FinishAnswered();

  const Names& names_;
  const std::string history_size_;
  std::deque<std::unique_ptr<Request>> requests_;
  size_t next_to_send_ = 0;  // An index into requests_.
  int in_flight_ = 0;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_PUBLISHER_H_
