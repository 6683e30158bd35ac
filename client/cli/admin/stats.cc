#include <unistd.h>

#include <thread>

#include "base/units.h"
#include "client/cli/admin/call.h"
#include "client/cli/commands.h"
#include "client/cli/table.h"
#include "proto/json.h"

namespace hawser::cli {
namespace {

constexpr int kRowsShown = 8;

std::string FormatFigures(const v1::Sample& now) {
  return FormatTable({
      {"Queue",
       fmt::format("{} waiting, the oldest for {}; peak {} in the last minute", now.queue_length(),
                   FormatSeconds(now.oldest_wait_seconds()), now.queue_peak())},
      {"Wait",
       fmt::format("p50 {}, p99 {}; from arrival to reply, p99 {}",
                   FormatSeconds(now.wait_p50_seconds()), FormatSeconds(now.wait_p99_seconds()),
                   FormatSeconds(now.reply_p99_seconds()))},
      {"Pool", fmt::format("{} active of {} threads (min {}, max {}); {:.1f} of {:g} cores in use",
                           now.active_threads(), now.threads(), now.min_threads(),
                           now.max_threads(), now.cores_used(), now.cores())},
      {"Traffic",
       fmt::format("{:.0f} commands/s, {:.0f} published/s, {:.0f} delivered/s, {:.0f} errors/s",
                   now.commands_per_second(), now.published_per_second(),
                   now.delivered_per_second(), now.errors_per_second())},
      {"Clients",
       fmt::format(
           "{} connections ({} waiting for a worker, {} paused), {} subscriptions, {} unsent",
           now.connections(), now.runnable_connections(), now.paused_connections(),
           now.subscriptions(), FormatSize(now.unsent_bytes()))},
  });
}

// A table of the first few items, or nothing if there are none.
template <typename Items, typename Describe>
std::string FormatTop(Row header, const Items& items, const Describe& describe) {
  if (items.empty()) return "";
  std::vector<Row> rows = {std::move(header)};
  for (int i = 0; i < std::min(items.size(), kRowsShown); ++i) rows.push_back(describe(items[i]));
  const int more = items.size() - kRowsShown;
  return '\n' + FormatTable(rows) + (more > 0 ? fmt::format("and {} more\n", more) : "");
}

std::string Format(const v1::Stats& stats) {
  std::string text;
  for (const v1::Finding& finding : stats.diagnosis()) {
    text += Printable(finding.title() + ": " + finding.evidence()) + '\n';
    if (!finding.advice().empty()) text += Printable(finding.advice()) + '\n';
    text += '\n';
  }
  return text + FormatFigures(stats.now()) +
         FormatTop({"ACTION", "CALLS/S", "MEAN", "WORKERS", "CORES", "ERRORS/S"}, stats.actions(),
                   [](const v1::ActionLoad& load) -> Row {
                     return {load.channel() + '#' + load.action(),
                             fmt::format("{:.1f}", load.per_second()),
                             FormatSeconds(load.mean_seconds()),
                             fmt::format("{:.2f}", load.workers()),
                             fmt::format("{:.2f}", load.cores()),
                             fmt::format("{:.1f}", load.errors_per_second())};
                   }) +
         FormatTop({"RUNNING", "CONNECTION", "AGE"}, stats.running(),
                   [](const v1::RunningHandler& handler) -> Row {
                     return {handler.channel() + '#' + handler.action(), handler.connection_id(),
                             FormatSeconds(handler.age_seconds())};
                   });
}

std::string FormatBrokers(const v1::Stats& stats) {
  std::vector<Row> rows = {{"BROKER", "STATE", "CONNECTIONS", "QUEUE", "WAIT P99", "WORKERS",
                            "CORES", "PUBLISHED/S", "DELIVERED/S", "VERSION", "UP"}};
  for (const v1::BrokerInfo& broker : stats.brokers()) {
    const v1::Sample& now = broker.now();
    rows.push_back({broker.name(), broker.title(), std::to_string(now.connections()),
                    std::to_string(now.queue_length()), FormatSeconds(now.wait_p99_seconds()),
                    fmt::format("{} of {}", now.active_threads(), now.max_threads()),
                    fmt::format("{:.1f} of {:g}", now.cores_used(), now.cores()),
                    fmt::format("{:.0f}", now.published_per_second()),
                    fmt::format("{:.0f}", now.delivered_per_second()), broker.version(),
                    FormatSeconds(broker.uptime_seconds())});
  }
  return FormatTable(rows);
}

}  // namespace

ExitCode Stats(const client::Endpoint& endpoint, const StatsOptions& options) {
  const bool redraw = options.watch && !options.json && isatty(STDOUT_FILENO) != 0;
  for (bool first = true;; first = false) {
    const absl::StatusOr<v1::Stats> stats = CallAdmin(endpoint, &v1::Admin::Stub::GetStats, {});
    if (stats.ok()) {
      const char* separator = redraw ? "\x1b[H\x1b[2J" : first ? "" : "\n";
      const absl::Status written =
          WriteOutput(options.json ? ToJson(*stats) + '\n'
                                   : separator + (options.all ? FormatBrokers : Format)(*stats));
      if (!written.ok() || !options.watch) return ExitAfter(written);
    } else if (const ExitCode code = Fail(stats.status()); first) {
      return code;  // Later, a watch sits out a restart.
    }
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }
}

}  // namespace hawser::cli
