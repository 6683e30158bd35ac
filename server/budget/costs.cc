#include "server/budget/costs.h"

#include <algorithm>

#include "proto/topic.h"

namespace hawser {
namespace {

// A node of a map, with two strings.
constexpr size_t kEntry = 128;

}  // namespace

size_t CostOfMetadata(const Handshake& handshake) {
  size_t cost = 0;
  for (const auto& [name, value] : handshake.metadata) cost += kEntry + name.size() + value.size();
  return cost;
}

size_t CostOf(const Handshake& handshake) {
  size_t cost = 4096 + handshake.identity.size() + CostOfMetadata(handshake);
  const Grants& grants = handshake.grants;
  for (const auto* granted : {&grants.publish, &grants.subscribe, &grants.channels}) {
    for (const std::string& name : *granted) cost += kEntry + name.size();
  }
  return cost;
}

size_t CostOfSubscription(std::string_view topic, Presence presence) {
  size_t cost = 960 + 4 * topic.size();
  if (HasWildcard(topic)) cost += 176 * std::ranges::count(topic, '.');
  if (presence != Presence::kNone) cost += 1536 + 4 * topic.size();
  return cost;
}

size_t CostOfInstance(const commands::Join& join, size_t timers) {
  size_t cost = 1024 + 2 * join.handle.size() + 512 * timers;
  for (const auto& [name, value] : join.params) {
    cost += kEntry + (name.size() + value.size()) * 9 / 8;  // Allocators round large sizes up.
  }
  for (const auto& [topic, position] : join.since) cost += kEntry + topic.size();
  return cost;
}

}  // namespace hawser
