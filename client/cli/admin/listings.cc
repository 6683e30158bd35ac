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

}  // namespace

ExitCode Connections(const client::Endpoint& endpoint, const ListOptions& options) {
  v1::ListConnectionsRequest request;
  request.set_order(static_cast<v1::ListConnectionsRequest::Order>(options.order));
  request.set_identity(options.filter);
  return List(
      endpoint, &v1::Admin::Stub::ListConnections, request, options,
      {"ID", "QUEUED", "UNSENT", "LAG", "SUBSCRIPTIONS", "AGE", "PEER", "IDENTITY"},
      [](const v1::ListConnectionsResponse& page) -> const auto& { return page.connections(); },
      [](const v1::ConnectionInfo& info) -> Row {
        return {info.id(),
                fmt::format("{}{}", info.queued_commands(), info.paused() ? " (paused)" : ""),
                Bytes(info.unsent_bytes()),
                FormatSeconds(info.lag_seconds()),
                std::to_string(info.subscriptions()),
                FormatSeconds(info.age_seconds()),
                info.peer(),
                info.identity().empty() ? "-" : info.identity()};
      });
}

ExitCode Topics(const client::Endpoint& endpoint, const ListOptions& options) {
  v1::ListTopicsRequest request;
  request.set_order(static_cast<v1::ListTopicsRequest::Order>(options.order));
  request.set_pattern(options.filter);
  return List(
      endpoint, &v1::Admin::Stub::ListTopics, request, options,
      {"TOPIC", "SUBSCRIBERS", "MESSAGES", "KEPT", "HISTORY"},
      [](const v1::ListTopicsResponse& page) -> const auto& { return page.topics(); },
      [](const v1::TopicInfo& info) -> Row {
        return {info.name(), std::to_string(info.subscribers()), std::to_string(info.head()),
                std::to_string(info.history_messages()), Bytes(info.history_bytes())};
      });
}

}  // namespace hawser::cli
