#ifndef HAWSER_SERVER_LOG_REDIS_PUBLISH_REQUEST_H_
#define HAWSER_SERVER_LOG_REDIS_PUBLISH_REQUEST_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/codec/retention.h"
#include "server/log/message_log.h"
#include "server/log/receipt.h"

namespace hawser::redis {

// One call of MessageLog::Publish, with its messages as Redis stores them. The caller's thread
// makes it, and so does the encoding.
struct PublishRequest {
  struct Run {
    enum class State : uint8_t { kWaiting, kSent, kSettled };

    uint32_t group;
    uint32_t count;
    uint32_t partition = 0;
    uint32_t topic_size;
    size_t start;         // In `bytes`, where its topic is followed by its StoredRun.
    size_t size;          // Of the StoredRun.
    uint32_t before = 0;  // How many of its group's messages come before it.
    State state = State::kWaiting;
    bool in_doubt = false;     // A script with it went unanswered.
    bool is_retained = false;  // It ends a group that has an entry in `retained`.
  };

  // A group's last message, as a StoredRun in `bytes`. It has no size if it clears the topic.
  struct Retained {
    Duration time;
    size_t start;
    size_t size;
  };

  PublishRequest(std::vector<MessageLog::Group> all, const MessageLog::Source& source,
                 MessageLog::Published on_done, const Retention& retention = {});

  std::string_view TopicOf(const Run& run) const { return {&bytes[run.start], run.topic_size}; }
  std::string_view BytesOf(const Run& run) const {
    return {&bytes[run.start + run.topic_size], run.size};
  }
  std::optional<Claim> ClaimOf(const Run& run) const;

  std::vector<MessageLog::Group> groups;
  MessageLog::Published done;
  const uint64_t flow;
  const Time made = Clock::now();
  const int64_t made_unix_milliseconds = UnixMilliseconds();
  std::string bytes;
  std::vector<Run> runs;
  // These two are by group, and empty if no group has one.
  std::vector<std::optional<Claim>> claims;
  std::vector<Retained> retained;
  size_t memory = 0;      // All that is held until it is done.
  size_t unanswered = 0;  // Runs.

 private:
  // Adds one group's runs.
  void Encode(uint32_t group, std::string_view sender);
  // Notes what the group that was just encoded leaves retained.
  void Retain(uint32_t group, std::string_view sender, const Retention& retention);
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_PUBLISH_REQUEST_H_
