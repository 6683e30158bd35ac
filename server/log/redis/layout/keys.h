#ifndef HAWSER_SERVER_LOG_REDIS_LAYOUT_KEYS_H_
#define HAWSER_SERVER_LOG_REDIS_LAYOUT_KEYS_H_

#include <array>
#include <string>
#include <string_view>

namespace hawser::redis {

// This folder is version 2 of what is kept in Redis. Deployments have it stored, so a change that
// old data does not fit needs a new version and a migration. docs/redis-layout.md explains it.

// A single Redis has one partition. This many divide evenly among 2, 3, 4, 6 or 12 primaries.
inline constexpr size_t kClusterPartitions = 12;

size_t PartitionOf(std::string_view topic, size_t partitions);
// Of a partition on a Redis Cluster.
int SlotOf(size_t partition);

// All that one partition has, in the order in which the scripts take them. Every one always exists:
// while a slot is being moved, a script may touch no key that is missing.
using Keys = std::array<std::string, 10>;
inline constexpr size_t kLogKey = 1;
Keys KeysOf(std::string_view prefix, size_t partition, size_t partitions);

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_LAYOUT_KEYS_H_
