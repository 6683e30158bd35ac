#ifndef HAWSER_SERVER_LOG_REDIS_LAYOUT_SCRIPTS_H_
#define HAWSER_SERVER_LOG_REDIS_LAYOUT_SCRIPTS_H_

#include <cstdint>
#include <string>

#include "base/clock.h"

namespace hawser::redis {

// Every script takes a partition's keys, and its Terms as the first argument. It returns the number
// of the log's newest batch, and then a result of its own. The files next to this one have the Lua,
// and say what each takes and returns.
enum class Script {
  kPublish,
  kLook,
  kRead,
  kList,
  kPresence,
  kTell,
  kBeat,
  kOpen,
  kMigrate,
  kBans
};
inline constexpr size_t kScripts = 10;

std::string SourceOf(Script script);

// What one partition may keep, in bytes.
struct Budgets {
  size_t messages = 0;  // With their topics.
  size_t receipts = 0;
  size_t retained = 0;
};

// What a script needs to know of its caller.
struct Terms {
  std::string Pack() const;

  // A script does nothing but say STALE, unless the partition is on this timeline and has this
  // batch.
  uint64_t timeline = 0;
  uint64_t seen = 0;
  uint64_t fresh = 0;  // An epoch that nobody has used.
  Duration history_ttl{};
  Duration lifetime{};
  Budgets budgets;
  size_t history_size = 0;  // For one topic.
  Duration dedupe_window{};
  Duration keys_lifetime{};
  int64_t unix_milliseconds = 0;  // By the caller's clock.
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_LAYOUT_SCRIPTS_H_
