#ifndef HAWSER_SERVER_APP_CENSUS_H_
#define HAWSER_SERVER_APP_CENSUS_H_

#include "metrics/snapshot.h"
#include "server/dispatcher/registry.h"

namespace hawser {

// Looks at every connection, for what the metrics and the diagnosis need to know. A queue counts as
// old once its first command has waited that long.
ConnectionStats TakeCensus(const Registry& registry, Duration old);

}  // namespace hawser

#endif  // HAWSER_SERVER_APP_CENSUS_H_
