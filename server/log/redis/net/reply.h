#ifndef HAWSER_SERVER_LOG_REDIS_NET_REPLY_H_
#define HAWSER_SERVER_LOG_REDIS_NET_REPLY_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"

struct redisReply;
struct redisReader;

namespace hawser::redis {

// A value that Redis has sent. Copies and elements share it. Asking for what it does not have gives
// nothing, so an answer of the wrong shape cannot crash its reader.
class Reply {
 public:
  Reply() = default;

  std::string_view text() const;
  int64_t integer() const;
  size_t size() const;
  Reply operator[](size_t index) const;

  // True if it is an error with that code, even one that a script passes on.
  bool Says(std::string_view code) const;
  // UNAVAILABLE if it is an error, in words that are safe to show.
  absl::Status status() const;

 private:
  friend class ReplyParser;

  explicit Reply(std::shared_ptr<const redisReply> value) : value_(std::move(value)) {}

  std::shared_ptr<const redisReply> value_;
};

// Cuts the bytes that Redis sends into replies.
class ReplyParser {
 public:
  ReplyParser();

  void Feed(std::string_view bytes);
  // Nothing if the next reply is not yet whole.
  absl::StatusOr<std::optional<Reply>> Next();

 private:
  std::shared_ptr<redisReader> reader_;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_NET_REPLY_H_
