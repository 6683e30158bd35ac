#include "server/log/redis/layout/keys.h"

#include <boost/crc.hpp>

#include "fmt/core.h"

namespace hawser::redis {
namespace {

constexpr size_t kSlots = 16384;

// The first tag of the form PARTITION-NUMBER that hashes to the partition's slot.
constexpr std::array<int, kClusterPartitions> kTagNumbers = {
    6928, 18145, 45835, 2192, 10636, 1991, 43343, 19400, 11497, 5063, 1455, 62872};

}  // namespace

size_t PartitionOf(std::string_view topic, size_t partitions) {
  if (partitions == 1) return 0;
  boost::crc_32_type crc;
  crc.process_bytes(topic.data(), topic.size());
  return crc.checksum() % partitions;
}

// The middle of its twelfth of the slots, so that primaries with equal ranges get equal shares.
int SlotOf(size_t partition) {
  return static_cast<int>((2 * partition + 1) * kSlots / (2 * kClusterPartitions));
}

Keys KeysOf(std::string_view prefix, size_t partition, size_t partitions) {
  const std::string tag =
      partitions == 1 ? "all" : fmt::format("{}-{}", partition, kTagNumbers.at(partition));
  Keys keys = {"state",   "log",   "topics",   "kept",   "members",
               "brokers", "names", "receipts", "latest", "deadlines"};
  for (std::string& key : keys) key = fmt::format("{}:v2:{{{}}}:{}", prefix, tag, key);
  return keys;
}

}  // namespace hawser::redis
