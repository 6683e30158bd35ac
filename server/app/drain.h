#ifndef HAWSER_SERVER_APP_DRAIN_H_
#define HAWSER_SERVER_APP_DRAIN_H_

#include "base/clock.h"
#include "server/dispatcher/registry.h"
#include "server/executor/executor.h"
#include "server/log/message_log.h"
#include "server/options.h"

namespace hawser {

// Stops accepting, finishes accepted work and ends every connection, as --drain-period and
// --shutdown-timeout say. Returns false if the deadline came first.
bool DrainConnections(Registry& registry, Executor& executor, const MessageLog& log,
                      const Options& options, Time deadline);

}  // namespace hawser

#endif  // HAWSER_SERVER_APP_DRAIN_H_
