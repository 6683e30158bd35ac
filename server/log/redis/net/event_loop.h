#ifndef HAWSER_SERVER_LOG_REDIS_NET_EVENT_LOOP_H_
#define HAWSER_SERVER_LOG_REDIS_NET_EVENT_LOOP_H_

#include <memory>

#include "base/clock.h"
#include "server/log/redis/config.h"
#include "server/log/redis/net/link.h"

namespace hawser::redis {

// The Redis thread's sockets and timers. It must outlive its links.
class EventLoop : public Dialler {
 public:
  // `config` must outlive it.
  static std::unique_ptr<EventLoop> Make(const Config& config);

  // Waits that long at most for something to happen, and runs the callbacks that are then due.
  virtual void Turn(Duration patience) = 0;
  // Makes this turn end, or else the next. Any thread may call it.
  virtual void Wake() = 0;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_NET_EVENT_LOOP_H_
