#ifndef HAWSER_SERVER_LOG_REDIS_NET_LINK_H_
#define HAWSER_SERVER_LOG_REDIS_NET_LINK_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "base/clock.h"
#include "server/log/redis/net/reply.h"

namespace hawser::redis {

// One connection to a Redis server, with any number of commands in flight. It belongs to the Redis
// thread. It never calls back from within Send, and may be destroyed from within a callback, after
// which it calls none.
class Link {
 public:
  using Command = std::vector<std::string_view>;
  using OnReply = absl::AnyInvocable<void(const Reply&)>;
  using OnLoss = absl::AnyInvocable<void(const absl::Status& cause)>;

  virtual ~Link() = default;

  // Commands are answered in order. Without `on_reply`, an error is the loss of the link.
  virtual void Send(const Command& command, OnReply on_reply) = 0;
};

// Where links come from.
class Dialler {
 public:
  virtual ~Dialler() = default;

  // The link takes commands at once, and connects meanwhile. `on_loss` is called once if that
  // fails, if the link breaks, or if the server is silent for `patience` while it owes a reply.
  virtual std::unique_ptr<Link> Dial(const std::string& host_and_port, Duration patience,
                                     Link::OnLoss on_loss) = 0;
};

// Without a password there is nothing to send.
inline void LogIn(Link& link, std::string_view user, std::string_view password) {
  if (password.empty()) return;
  link.Send(user.empty() ? Link::Command{"AUTH", password} : Link::Command{"AUTH", user, password},
            nullptr);
}

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_NET_LINK_H_
