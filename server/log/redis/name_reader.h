#ifndef HAWSER_SERVER_LOG_REDIS_NAME_READER_H_
#define HAWSER_SERVER_LOG_REDIS_NAME_READER_H_

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "server/log/redis/partition_link.h"

namespace hawser::redis {

// Lists a partition's topics by name, for patterns' replays. Only a few scripts are out at once, so
// that a crowd of those delays no publish for long. It belongs to the Redis thread.
class NameReader {
 public:
  struct Request {
    std::string prefix;
    std::string from;
    size_t count = 0;
    // Unless they are zero, topics without a message in these batches may be left out.
    uint64_t first_batch = 0;
    uint64_t last_batch = 0;
    // Or else, how many bytes of retained messages should come along. The list ends with those.
    size_t retained_bytes = 0;
  };

  // It is valid only during the callback.
  struct Listing {
    struct Topic {
      std::string_view name;
      Head head;
      std::optional<KeptRun>
          retained;  // Only if it is still the newest message, and within its time.
    };

    std::vector<Topic> topics;  // In order. Some may come before `from`.
    bool complete = false;
    // No forgotten topic with that prefix had a later message.
    int64_t forgotten_address = 0;
    int64_t forgotten_unix_milliseconds = 0;
  };

  using Done = absl::AnyInvocable<void(const Listing&)>;

  explicit NameReader(PartitionLink& link) : link_(link) {}

  // It sits out an outage, and is dropped once its owner has been destroyed.
  void List(std::weak_ptr<void> owner, Request request, Done done) {
    queue_.push_back({std::move(owner), std::move(request), std::move(done)});
  }

  // REQUIRES: the partition is ready.
  void Work();

 private:
  struct Job {
    std::weak_ptr<void> owner;
    Request request;
    Done done;
  };

  PartitionLink& link_;
  std::deque<Job> queue_;
  int out_ = 0;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_NAME_READER_H_
