#include "server/log/message_log.h"

#include "server/limits.h"

namespace hawser {

absl::Status CheckRoomIn(const MessageLog& log) {
  if (log.pressure() != MessageLog::Pressure::kFull) return log.health();
  return Limit("max-queue-size")
      .Exceeded("too many messages are waiting for Redis; nothing was published");
}

}  // namespace hawser
