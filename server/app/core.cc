#include "server/app/core.h"

#include <algorithm>
#include <utility>

#include "base/cpu.h"
#include "server/app/census.h"
#include "server/log/memory/memory_log.h"
#include "server/log/redis/redis_log.h"

namespace hawser {
namespace {

std::unique_ptr<MessageLog> MakeLog(const Options& options, std::optional<redis::Config> redis,
                                    Hub& hub, PresenceBoard& presence, Bans& bans, Timers& timers) {
  if (redis) return redis::MakeLog(*std::move(redis), hub.mirror(), presence, bans);
  auto log = std::make_unique<MemoryLog>(hub, presence, options.dedupe_window, options.dedupe_size);
  timers.Every(std::chrono::seconds(1), [&log = *log] { log.Sweep(); });
  return log;
}

}  // namespace

Core::Core(const LiveOptions& options, Gatekeeper::Policy policy,
           std::optional<redis::Config> redis)
    : options(options),
      backlog(options->max_pending_total),
      state(options->max_state_size),
      hub({.history_size = options->history_size,
           .history_ttl = options->history_ttl,
           .retention = Retention(options->retain),
           .retain_size = options->retain_size},
          backlog),
      log(MakeLog(*options, std::move(redis), hub, presence, bans, timers)),
      executor({.min_workers = options->min_workers,
                .max_workers = options->max_workers,
                .max_commands = static_cast<size_t>(options->max_queue),
                .max_bytes = options->max_queue_size,
                .cores = UsableCores()}),
      gatekeeper(options, bans, std::move(policy)) {
  // Every shard is swept within a quarter of the TTL, but not more often than is cheap.
  timers.Every(std::clamp<Duration>(options->history_ttl / (4 * Hub::kShards),
                                    std::chrono::milliseconds(10), std::chrono::seconds(1)),
               [this] { hub.Sweep(); });
}

Snapshot Core::Read() const {
  Snapshot snapshot{.time = Clock::now(),
                    .cores = executor.cores(),
                    .executor = executor.gauges().Read(),
                    .hub = hub.Read(),
                    .connections = TakeCensus(registry, options->slow_command / 2),
                    .commands = outcomes.Read(),
                    .backplane = log->Read(),
                    .rails = rails.Read()};
  snapshot.connections.pending_memory_bytes = backlog.bytes();
  snapshot.connections.state_bytes = static_cast<int64_t>(state.used());
  snapshot.hub.published += snapshot.backplane.published;
  snapshot.hub.published_bytes += snapshot.backplane.published_bytes;
  const ReceiptStats receipts = log->ReadReceipts();
  snapshot.hub.duplicates = receipts.duplicates;
  // These limits take effect without an error, in parts that keep their own counts.
  const auto add_hits = [&](Limit limit, uint64_t count) {
    snapshot.commands.limit_hits[limit.index()].second += count;
  };
  add_hits("max-queue", executor.gauges().pauses_for_length.Get());
  add_hits("max-queue-size", executor.gauges().pauses_for_bytes.Get());
  add_hits("history-size", snapshot.hub.evictions);
  add_hits("retain-size", snapshot.hub.retained_evictions + snapshot.backplane.retained_evictions);
  add_hits("dedupe-size", receipts.evictions);
  return snapshot;
}

}  // namespace hawser
