#ifndef HAWSER_SERVER_APP_CORE_H_
#define HAWSER_SERVER_APP_CORE_H_

#include <memory>
#include <optional>

#include "metrics/snapshot.h"
#include "server/channel/broadcaster.h"
#include "server/channel/catalog.h"
#include "server/channel/rails/fleet.h"
#include "server/dispatcher/dispatcher.h"
#include "server/log/redis/config.h"

namespace hawser {

// The broker without its ports: every part, each built from those above it. Only the code in app/
// that wires things together sees this; a part is handed the others that it uses.
struct Core {
  // Without `redis`, the message log is in memory. `options` must outlive it.
  Core(const LiveOptions& options, Gatekeeper::Policy policy,
       std::optional<redis::Config> redis = std::nullopt);
  // REQUIRES: no connection and no job is left.
  ~Core() { timers.Stop(); }

  // Fills in the parts of a snapshot that are the core's.
  Snapshot Read() const;

  const LiveOptions& options;
  Backlog backlog;
  Budget state;
  Timers timers;
  Hub hub;
  PresenceBoard presence{timers, backlog};
  Bans bans;
  const std::unique_ptr<MessageLog> log;
  Outcomes outcomes{options};
  Registry registry{options};
  Executor executor;
  const Gatekeeper gatekeeper;
  const BuiltIns built_ins{executor, gatekeeper};
  Catalog catalog{executor};
  Broadcaster broadcaster{options, *log};
  const Instance::Parts for_instances{options, catalog, timers, outcomes, broadcaster};
  rails::Fleet rails{executor, catalog, gatekeeper, timers};
  Dispatcher dispatcher{{options, backlog, state, timers, hub, presence, *log, executor, outcomes,
                         gatekeeper, built_ins, for_instances, registry}};
};

}  // namespace hawser

#endif  // HAWSER_SERVER_APP_CORE_H_
