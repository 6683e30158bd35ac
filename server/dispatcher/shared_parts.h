#ifndef HAWSER_SERVER_DISPATCHER_SHARED_PARTS_H_
#define HAWSER_SERVER_DISPATCHER_SHARED_PARTS_H_

#include "server/auth/gatekeeper.h"
#include "server/budget/budget.h"
#include "server/channel/instance.h"
#include "server/dispatcher/built_ins.h"
#include "server/dispatcher/registry.h"
#include "server/executor/executor.h"
#include "server/executor/timers.h"
#include "server/hub/hub.h"
#include "server/live_options.h"
#include "server/log/message_log.h"
#include "server/outcomes/outcomes.h"
#include "server/presence/presence.h"

namespace hawser {

// What a broker's connections are built from. Only constructors look into it: each class keeps the
// few parts that it uses. They must all outlive the last connection.
struct SharedParts {
  const LiveOptions& options;
  Backlog& backlog;
  Budget& state;
  Timers& timers;
  Hub& hub;
  PresenceBoard& presence;
  MessageLog& log;
  Executor& executor;
  Outcomes& outcomes;
  const Gatekeeper& gatekeeper;
  const BuiltIns& built_ins;
  const Instance::Parts& for_instances;
  Registry& registry;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_SHARED_PARTS_H_
