#ifndef HAWSER_SERVER_BUDGET_COSTS_H_
#define HAWSER_SERVER_BUDGET_COSTS_H_

#include <string_view>

#include "proto/position.h"
#include "server/channel/handshake.h"
#include "server/codec/command.h"

// What a client is charged, in bytes, for each thing that it makes the broker keep. Each is a
// little over the resident memory that it takes on x86-64, which test/e2e/greed_test.py checks.
namespace hawser {

// A connection, apart from its socket, with that handshake's metadata, identity and grants.
size_t CostOf(const Handshake& handshake);
// One copy of the metadata alone.
size_t CostOfMetadata(const Handshake& handshake);

// A subscription, with the topic or the pattern's place in the tree.
size_t CostOfSubscription(std::string_view topic, Presence presence);

// A channel instance, with its params and positions, and that many timers.
size_t CostOfInstance(const commands::Join& join, size_t timers);

}  // namespace hawser

#endif  // HAWSER_SERVER_BUDGET_COSTS_H_
