#ifndef HAWSER_SERVER_LOG_REDIS_TOPIC_PAST_H_
#define HAWSER_SERVER_LOG_REDIS_TOPIC_PAST_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/codec/event.h"
#include "server/codec/retention.h"
#include "server/log/redis/history_reader.h"
#include "server/log/redis/layout/stored_run.h"

namespace hawser::redis {

// One topic's share of a pass over a pattern's past. It says what to read next, and makes events of
// the answers. It belongs to the Redis thread.
class TopicPast {
 public:
  // Which of a partition's messages the pass has: those after a bound or else the last ones, up to
  // an address.
  struct Range {
    std::variant<HistoryReader::Bound, Last> from;
    int64_t until = 0;
  };

  // `sent` is the offset that an earlier replay has come to, or zero.
  TopicPast(std::string_view topic, Head head, uint64_t sent, const Retention& retention);

  const std::string& topic() const { return topic_; }
  const std::shared_ptr<HistoryReader::Trail>& trail();
  int64_t address() const { return head_.address; }

  // REQUIRES: !complete().
  HistoryReader::Bound Wanted(const Range& range);
  // Takes the answer to that. Returns true if messages are lost and no position can be given.
  bool Take(const HistoryReader::Page& page, const Range& range);
  // For a pass that has only the newest message, which is this one. `decoded` is for its memory.
  void TakeNewest(const KeptRun& newest, StoredRun& decoded);
  // For an answer that there is no room for: it will be asked for again.
  void Forget() { trail_ = nullptr; }

  // True if nothing is left to read.
  bool complete() const { return complete_; }
  // The offset that the events so far have come to, or zero if there were none.
  uint64_t reached() const { return reached_; }

  std::vector<Event> events;  // The caller takes them.

 private:
  // Returns false unless the last ones can be read now.
  bool TakeEnd(const HistoryReader::Page& page, Last last);
  bool TakeMessages(const HistoryReader::Page& page, const Range& range);

  std::string topic_;
  std::shared_ptr<HistoryReader::Trail> trail_;
  Head head_;
  const Retention* retention_;
  uint64_t reached_;
  std::optional<uint64_t> after_;  // The offset to read after, once it is known.
  std::optional<uint64_t> end_;    // For the last ones: the newest offset in the range.
  bool complete_ = false;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_TOPIC_PAST_H_
