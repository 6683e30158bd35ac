#ifndef HAWSER_SERVER_LOG_REDIS_LINK_H_
#define HAWSER_SERVER_LOG_REDIS_LINK_H_

#include <hiredis/hiredis.h>
#include <openssl/ssl.h>
#include <poll.h>

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "base/clock.h"
#include "server/log/redis/config.h"

namespace hawser::redis {

inline std::string_view TextOf(const redisReply& reply) { return {reply.str, reply.len}; }

// One connection to a Redis server, with any number of commands in flight. It uses hiredis to
// format and parse, and OpenSSL for the socket, since Debian's hiredis has no TLS. Not
// synchronized.
class Link {
 public:
  using Command = std::vector<std::string_view>;
  // An error makes Pump fail, and the link should then be dropped.
  using OnReply = absl::AnyInvocable<absl::Status(const redisReply&)>;

  // Blocks, at most for the configured timeout. `address` is HOST:PORT.
  static absl::StatusOr<std::unique_ptr<Link>> Dial(const std::string& address,
                                                    const Config& config);

  // Only buffers. An error reply makes Pump fail instead, unless it just says that memory is full
  // and `survives_full_memory` is set. If the link is dropped first, `on_reply` is never called.
  void Send(const Command& command, OnReply on_reply = nullptr, bool survives_full_memory = false);

  // Writes and reads what it can without blocking. Fails if a reply is overdue.
  absl::Status Pump();
  // What to wait for before pumping again.
  pollfd Interest() const;
  // Blocks and pumps until the condition holds, at most for the configured timeout.
  absl::Status PumpUntil(const std::function<bool()>& condition);
  bool idle() const { return awaited_.empty(); }

  // Gets what is published on the channels and patterns that this link has subscribed to.
  std::function<void(std::string_view channel, std::string_view payload)> on_message;

 private:
  struct Awaited {
    OnReply on_reply;
    bool survives_full_memory;
  };

  explicit Link(Duration timeout) : timeout_(timeout) {}

  absl::Status Secure(const std::string& address, const Config& config);
  absl::Status Dispatch(const redisReply& reply);

  const Duration timeout_;
  std::unique_ptr<BIO, decltype(&BIO_free_all)> stream_{nullptr, BIO_free_all};
  std::unique_ptr<redisReader, decltype(&redisReaderFree)> reader_{redisReaderCreate(),
                                                                   redisReaderFree};
  std::string output_;
  size_t written_ = 0;
  std::deque<Awaited> awaited_;
  Time last_progress_;
  bool more_to_read_ = false;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_LINK_H_
