#include <cmath>

#include "absl/time/time.h"
#include "base/units.h"
#include "client/cli/admin/call.h"
#include "client/cli/commands.h"
#include "client/cli/table.h"
#include "proto/json.h"

namespace hawser::cli {
namespace {

// Fetches as many pages as make up the rows that were asked for, and prints those.
template <typename Request, typename Response, typename ItemsOf, typename Describe>
ExitCode List(const client::Endpoint& endpoint, AdminMethod<Request, Response> method,
              Request request, const ListOptions& options, Row header, const ItemsOf& items_of,
              const Describe& describe) {
  const uint32_t first = options.offset.value_or(0);
  const uint32_t wanted = options.limit.value_or(ListOptions::kDefaultLimit);
  Response all;
  uint32_t have = 0;
  do {
    request.set_offset(first + have);
    request.set_limit(wanted - have);
    const absl::StatusOr<Response> page = CallAdmin(endpoint, method, request);
    if (!page.ok()) return Fail(page.status());
    all.MergeFrom(*page);
    if (items_of(*page).empty()) break;
    have = items_of(all).size();
  } while (have < wanted && first + have < all.total());

  if (options.json) return ExitAfter(WriteOutput(ToJson(all) + '\n'));
  std::vector<Row> rows = {std::move(header)};
  for (const auto& item : items_of(all)) rows.push_back(describe(item));
  const absl::Status written = WriteOutput(FormatTable(std::move(rows)));
  if (written.ok() && first + have < all.total()) {
    Say(fmt::format("{} more; add --offset {} for the next page", all.total() - first - have,
                    first + have));
  }
  return ExitAfter(written);
}

std::string Bytes(uint64_t size) { return FormatSize(static_cast<double>(size)); }

std::string OrDash(const std::string& text) { return text.empty() ? "-" : text; }

std::string Timestamp(double unix_seconds) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::UnixEpoch() + absl::Seconds(unix_seconds),
                          absl::UTCTimeZone());
}

// Such as "2000 (250 KiB)".
std::string Flow(double messages, double bytes) {
  const int decimals = messages > 0 && messages < 9.95 ? 1 : 0;
  return fmt::format("{:.{}f} ({})", messages, decimals, FormatSize(std::round(bytes)));
}

std::string In(const v1::Traffic& rates) { return Flow(rates.messages_in(), rates.bytes_in()); }
std::string Out(const v1::Traffic& rates) { return Flow(rates.messages_out(), rates.bytes_out()); }

}  // namespace

ExitCode Connections(const client::Endpoint& endpoint, const ListOptions& options) {
  v1::ListConnectionsRequest request;
  request.set_order(static_cast<v1::ListConnectionsRequest::Order>(options.order));
  request.set_identity(options.filter);
  return List(
      endpoint, &v1::Admin::Stub::ListConnections, request, options,
      {"ID", "QUEUED", "UNSENT", "LAG", "SUBSCRIPTIONS", "IN/S", "OUT/S", "AGE", "PEER",
       "IDENTITY"},
      [](const v1::ListConnectionsResponse& page) -> const auto& { return page.connections(); },
      [](const v1::ConnectionInfo& info) -> Row {
        return {info.id(),
                fmt::format("{}{}", info.queued_commands(), info.paused() ? " (paused)" : ""),
                Bytes(info.unsent_bytes()),
                FormatSeconds(info.lag_seconds()),
                std::to_string(info.subscriptions()),
                In(info.traffic()),
                Out(info.traffic()),
                FormatSeconds(info.age_seconds()),
                info.peer(),
                OrDash(info.identity())};
      });
}

ExitCode Topics(const client::Endpoint& endpoint, const ListOptions& options) {
  v1::ListTopicsRequest request;
  request.set_order(static_cast<v1::ListTopicsRequest::Order>(options.order));
  request.set_pattern(options.filter);
  return List(
      endpoint, &v1::Admin::Stub::ListTopics, request, options,
      {"TOPIC", "SUBSCRIBERS", "MESSAGES", "KEPT", "HISTORY", "IN/S", "OUT/S"},
      [](const v1::ListTopicsResponse& page) -> const auto& { return page.topics(); },
      [](const v1::TopicInfo& info) -> Row {
        return {info.name(),
                std::to_string(info.subscribers()),
                std::to_string(info.head()),
                std::to_string(info.history_messages()),
                Bytes(info.history_bytes()),
                In(info.traffic()),
                Out(info.traffic())};
      });
}

ExitCode Slow(const client::Endpoint& endpoint, const ListOptions& options) {
  v1::ListSlowCommandsRequest request;
  request.set_identity(options.filter);
  return List(
      endpoint, &v1::Admin::Stub::ListSlowCommands, request, options,
      {"TIME", "ACTION", "IDENTITY", "CONNECTION", "WAIT", "RUN", "TRACEPARENT", "ERROR"},
      [](const v1::ListSlowCommandsResponse& page) -> const auto& { return page.commands(); },
      [](const v1::SlowCommand& info) -> Row {
        return {Timestamp(info.unix_seconds()),
                fmt::format("{}#{}{}", info.channel(), info.action(),
                            info.commands() > 1 ? fmt::format(" x{}", info.commands()) : ""),
                OrDash(info.identity()),
                OrDash(info.connection_id()),
                FormatSeconds(info.wait_seconds()),
                FormatSeconds(info.run_seconds()),
                OrDash(info.traceparent()),
                OrDash(info.error())};
      });
}

ExitCode ListBans(const client::Endpoint& endpoint, const ListOptions& options) {
  return List(
      endpoint, &v1::Admin::Stub::ListBans, v1::ListBansRequest(), options,
      {"IDENTITY", "SINCE", "UNTIL", "REASON"},
      [](const v1::ListBansResponse& page) -> const auto& { return page.bans(); },
      [](const v1::BanInfo& info) -> Row {
        return {info.identity(), Timestamp(info.start_unix_seconds()),
                Timestamp(info.end_unix_seconds()), OrDash(info.reason())};
      });
}

}  // namespace hawser::cli
