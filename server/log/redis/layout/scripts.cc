#include "server/log/redis/layout/scripts.h"

#include "fmt/core.h"
#include "server/log/redis/layout/ban_lua.h"
#include "server/log/redis/layout/broker_lua.h"
#include "server/log/redis/layout/common_lua.h"
#include "server/log/redis/layout/latest_lua.h"
#include "server/log/redis/layout/message_lua.h"
#include "server/log/redis/layout/opening_lua.h"
#include "server/log/redis/layout/receipt_lua.h"
#include "server/log/redis/layout/records.h"

namespace hawser::redis {
namespace {

template <typename... Parts>
std::string Join(const Parts&... parts) {
  std::string source = fmt::format("local RUNS, PIECE = {}, {}", kRunsPerBatch, kPieceSize);
  source += lua::kState;
  return (source.append(parts), ...);
}

}  // namespace

std::string SourceOf(Script script) {
  using namespace lua;  // NOLINT(google-build-using-namespace)
  switch (script) {
    case Script::kPublish:
      return Join(kGuard, kRuns, kLog, kHeads, kLatest, kReceipts, kClaims, kPublish);
    case Script::kLook:
      return Join(kGuard, kEvenIfFull, kHeads, kLook);
    case Script::kRead:
      return Join(kGuard, kRuns, kRead);
    case Script::kList:
      return Join(kGuard, kEvenIfFull, kHeads, kList);
    case Script::kPresence:
      return Join(kGuard, kEvenIfFull, kRuns, kLog, kBrokers, kPresence);
    case Script::kTell:
      return Join(kGuard, kEvenIfFull, kRuns, kLog, kBrokers, kTell);
    case Script::kBeat:
      return Join(kGuard, kEvenIfFull, kRuns, kLog, kHeads, kLatest, kReceipts, kBrokers,
                  kBanRecords, kTidy, kBeat);
    case Script::kOpen:
      return Join(kEvenIfFull, kRuns, kLog, kOpen);
    case Script::kMigrate:
      return Join(kGuard, kEvenIfFull, kHeads, kMigrate);
    case Script::kBans:
      return Join(kGuard, kEvenIfFull, kRuns, kLog, kBanRecords, kBans);
  }
  return "";
}

std::string Terms::Pack() const {
  std::string packed;
  const auto add = [&](auto... numbers) {
    (redis::Pack(static_cast<double>(numbers), packed), ...);
  };
  add(timeline, seen, fresh, ToMilliseconds(history_ttl), ToMilliseconds(lifetime),
      budgets.messages, history_size, ToMilliseconds(keys_lifetime), budgets.receipts,
      budgets.retained, ToMilliseconds(dedupe_window), unix_milliseconds);
  return packed;
}

}  // namespace hawser::redis
