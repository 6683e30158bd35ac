#ifndef HAWSER_SERVER_LOG_REDIS_PUBLISH_REQUEST_H_
#define HAWSER_SERVER_LOG_REDIS_PUBLISH_REQUEST_H_

#include <string>
#include <string_view>
#include <vector>

#include "server/log/message_log.h"

namespace hawser::redis {

// One call of MessageLog::Publish, with its messages as Redis stores them. The caller's thread
// makes it, and so does the encoding.
struct PublishRequest {
  struct Run {
    uint32_t group;
    uint32_t count;
    uint32_t partition = 0;
    uint32_t topic_size;
    size_t start;  // In `bytes`, where its topic is followed by its StoredRun.
    size_t size;   // Of the StoredRun.
  };

  PublishRequest(std::vector<MessageLog::Group> all, const MessageLog::Source& source,
                 MessageLog::Published on_done);

  std::string_view TopicOf(const Run& run) const { return {&bytes[run.start], run.topic_size}; }
  std::string_view BytesOf(const Run& run) const {
    return {&bytes[run.start + run.topic_size], run.size};
  }

  std::vector<MessageLog::Group> groups;
  MessageLog::Published done;
  const uint64_t flow;
  const Time made = Clock::now();
  std::string bytes;
  std::vector<Run> runs;
  size_t memory = 0;      // All that is held until it is done.
  size_t unanswered = 0;  // Runs.
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_PUBLISH_REQUEST_H_
