#include "base/status.h"
#include "client/cli/admin/call.h"
#include "client/cli/commands.h"
#include "client/cli/table.h"

namespace hawser::cli {
namespace {

ExitCode ShowPools(const v1::PoolSize& size) {
  if (size.brokers().empty()) {
    return Fail(absl::UnimplementedError("this broker is too old for --all, so no other was told"));
  }
  Errors errors;
  std::vector<Row> rows = {{"BROKER", "MIN", "MAX"}};
  for (const v1::BrokerPool& pool : size.brokers()) {
    rows.push_back(
        {pool.name(), std::to_string(pool.min_workers()), std::to_string(pool.max_workers())});
    if (!pool.error().empty())
      errors.Add(Error(Code::kUnknown, "{}: {}", pool.name(), pool.error()));
  }
  if (size.silent_brokers() > 0) {
    errors.Add(Error(Code::kUnknown, "{} other brokers were told, but have not answered",
                     size.silent_brokers()));
  }
  errors.Add(WriteOutput(FormatTable(rows)));
  return ExitAfter(errors.status());
}

ExitCode ShowDisconnected(const absl::StatusOr<v1::DisconnectResponse>& response) {
  if (!response.ok()) return Fail(response.status());
  if (response->silent_brokers() > 0) {
    Say(fmt::format("{} other brokers were told, but have not said how many they ended",
                    response->silent_brokers()));
  }
  return ExitAfter(WriteOutput(fmt::format("disconnected {}\n", response->disconnected())));
}

ExitCode LiftBan(const client::Endpoint& endpoint, const std::string& identity) {
  v1::LiftBanRequest request;
  request.set_identity(identity);
  const auto response = CallAdmin(endpoint, &v1::Admin::Stub::LiftBan, request);
  if (!response.ok()) return Fail(response.status());
  if (response->silent_brokers() > 0) {
    Say(fmt::format("{} other brokers were told, but have not answered",
                    response->silent_brokers()));
  }
  return ExitAfter(WriteOutput("lifted\n"));
}

}  // namespace

ExitCode Disconnect(const client::Endpoint& endpoint, const DisconnectOptions& options) {
  if (options.id.empty() == options.identity.empty()) {
    return Fail(absl::InvalidArgumentError("give either a connection's ID or --identity"),
                ExitCode::kUsage);
  }
  v1::DisconnectRequest request;
  options.id.empty() ? request.set_identity(options.identity)
                     : request.set_connection_id(options.id);
  request.set_reason(options.reason);
  request.set_reconnect(options.reconnect);
  return ShowDisconnected(CallAdmin(endpoint, &v1::Admin::Stub::Disconnect, request));
}

ExitCode Ban(const client::Endpoint& endpoint, const BanOptions& options) {
  if (!options.identity) return ListBans(endpoint, options.list);
  if (!IsUtf8(*options.identity) || !IsUtf8(options.reason)) {
    return Fail(absl::InvalidArgumentError("NAME and --reason must be UTF-8"), ExitCode::kUsage);
  }
  if (options.lift) return LiftBan(endpoint, *options.identity);
  if (!options.duration) {
    return Fail(absl::InvalidArgumentError("give --for TIME, or --lift"), ExitCode::kUsage);
  }
  v1::BanRequest request;
  request.set_identity(*options.identity);
  request.set_seconds(ToSeconds(*options.duration));
  request.set_reason(options.reason);
  const auto response = CallAdmin(endpoint, &v1::Admin::Stub::Ban, request);
  return response.ok() ? ShowDisconnected(response->ended()) : Fail(response.status());
}

ExitCode Pool(const client::Endpoint& endpoint, const PoolOptions& options) {
  v1::ResizePoolRequest request;
  request.set_min_workers(options.min.value_or(0));
  request.set_max_workers(options.max.value_or(0));
  request.set_all(options.all);
  const auto size = CallAdmin(endpoint, &v1::Admin::Stub::ResizePool, request);
  if (!size.ok()) return Fail(size.status());
  if (options.all) return ShowPools(*size);
  return ExitAfter(
      WriteOutput(fmt::format("min {}, max {}\n", size->min_workers(), size->max_workers())));
}

}  // namespace hawser::cli
