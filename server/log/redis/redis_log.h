#ifndef HAWSER_SERVER_LOG_REDIS_REDIS_LOG_H_
#define HAWSER_SERVER_LOG_REDIS_REDIS_LOG_H_

#include <memory>

#include "server/hub/mirror.h"
#include "server/log/message_log.h"
#include "server/log/redis/config.h"
#include "server/presence/presence.h"

namespace hawser::redis {

// The message log of --redis, which must not outlive what it feeds. This waits for a first attempt
// to connect. If that fails, the log starts in an outage and keeps trying.
std::unique_ptr<MessageLog> MakeLog(Config config, Mirror& mirror, PresenceBoard& board,
                                    Bans& bans);

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_REDIS_LOG_H_
