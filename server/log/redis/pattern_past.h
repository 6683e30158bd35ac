#ifndef HAWSER_SERVER_LOG_REDIS_PATTERN_PAST_H_
#define HAWSER_SERVER_LOG_REDIS_PATTERN_PAST_H_

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "base/lease.h"
#include "server/codec/past.h"
#include "server/log/redis/partition.h"
#include "server/log/redis/topic_past.h"

namespace hawser::redis {

// Reads one pass over a pattern's past from Redis. Its parts are the partitions. In each it lists
// the topics that match, and reads those that have something for it, a window of them at a time. So
// it reaches as far back as a literal topic's replay does. It belongs to the Redis thread, and is
// always in a shared_ptr.
class PatternPast : public std::enable_shared_from_this<PatternPast> {
 public:
  // It keeps `partitions` and `retention`. All of a broker's replays share one `replays`, to count
  // each other.
  PatternPast(std::deque<Partition>& partitions, const Retention& retention, Lease replays,
              PastReader::Query query)
      : partitions_(partitions),
        retention_(retention),
        replays_(std::move(replays)),
        query_(std::move(query)),
        seek_(query_.place.topic) {}

  // As PastReader::Next.
  void Next(size_t room, PastReader::Done done);

 private:
  static constexpr size_t kShortestList = 32;

  // Does whatever comes next: it asks Redis, or hands over the page.
  void Step();
  // That of the partition in hand, as far as its log still has it. Nothing if it is empty.
  std::optional<TopicPast::Range> CurrentRange();
  // Moves what has been read to the page, in order. Returns false if that is full.
  bool Collect();
  void List(const TopicPast::Range& range);
  void OnListing(const NameReader::Listing& listing);
  void ReadWindow(const TopicPast::Range& range);
  void OnPage(TopicPast& topic, const HistoryReader::Page& page);
  size_t WindowBytes() const;
  void HandOver(bool over);

  std::deque<Partition>& partitions_;
  const Retention& retention_;
  const Lease replays_;
  PastReader::Query query_;  // Its place moves on.

  std::optional<std::string> seek_;  // The name to list from, unless the partition has no more.
  size_t list_size_ = kShortestList;
  bool listed_before_ = false;
  std::deque<TopicPast> listed_;

  // A message's size is not known until it is read, so the window follows what the last one
  // brought.
  size_t window_ = 64;
  size_t unanswered_ = 0;
  size_t brought_ = 0;
  size_t held_ = 0;  // The bytes of the events in `listed_`.

  size_t room_ = 0;
  size_t filled_ = 0;
  PastReader::Page page_;
  PastReader::Done done_;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_PATTERN_PAST_H_
