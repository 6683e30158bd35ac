#include "server/app/admin/ban_desk.h"

#include <cmath>

#include "base/logging.h"
#include "base/status.h"
#include "base/text.h"
#include "server/app/admin/expeller.h"
#include "server/app/admin/page.h"
#include "server/dispatcher/connection.h"
#include "server/log/log_wait.h"

namespace hawser::admin {
namespace {

constexpr double kLongestBanSeconds = 10 * 366 * 24 * 3600;
constexpr size_t kLongestReason = 255;

}  // namespace

BanDesk::BanDesk(Bans& bans, const Registry& registry, MessageLog& log, Peers& peers)
    : bans_(bans),
      registry_(registry),
      log_(log),
      peers_(peers),
      answering_(peers.Answer(Peers::Subject::kBan, [this](std::string_view question) {
        v1::BanRequest request;
        request.ParseFromString(std::string(question));
        return std::to_string(Enforce(request.identity()));
      })) {}

absl::Status BanDesk::Impose(const v1::BanRequest& request, v1::BanResponse& response) {
  const std::string& identity = request.identity();
  if (identity.empty() || identity.size() > kMaxIdentitySize) {
    return Error(Code::kInvalidArgument, "an identity has 1 to {} bytes", kMaxIdentitySize);
  }
  if (!(request.seconds() > 0 && request.seconds() <= kLongestBanSeconds)) {
    return absl::InvalidArgumentError("a ban lasts for more than no time, and ten years at most");
  }
  if (request.reason().size() > kLongestReason) {
    return Error(Code::kInvalidArgument, "a reason has at most {} bytes", kLongestReason);
  }
  const absl::StatusOr<Ban> ban = bans_.Impose(
      identity, UnixMilliseconds() + std::llround(request.seconds() * 1000), request.reason());
  HAWSER_RETURN_IF_ERROR(ban.status());
  Log(LogLevel::kInfo, "an operator banned {} for {}", Quoted(identity),
      FormatSeconds(request.seconds()));
  return Spread(*ban, *response.mutable_ended());
}

absl::Status BanDesk::Lift(const v1::LiftBanRequest& request, v1::LiftBanResponse& response) {
  const absl::StatusOr<Ban> lifted = bans_.Lift(request.identity());
  HAWSER_RETURN_IF_ERROR(lifted.status());
  Log(LogLevel::kInfo, "an operator lifted the ban of {}", Quoted(request.identity()));
  v1::DisconnectResponse outcome;
  HAWSER_RETURN_IF_ERROR(Spread(*lifted, outcome));
  response.set_silent_brokers(outcome.silent_brokers());
  return absl::OkStatus();
}

absl::Status BanDesk::Spread(const Ban& ban, v1::DisconnectResponse& response) {
  response.set_disconnected(Enforce(ban.identity));
  absl::Status status =
      LogWait::BlockOn([&](LogWait::Ticket ticket) { log_.StoreBan(ban, std::move(ticket)); });
  v1::BanRequest question;
  question.set_identity(ban.identity);
  if (status.ok()) status = AddUp(peers_.Ask(Peers::Subject::kBan, question), response);
  if (status.ok()) return status;
  // Not UNAVAILABLE, which would say that nothing has happened.
  return Error(Code::kUnknown,
               "it holds on this broker, which will tell the others when it can: {}",
               MessageOf(status));
}

int BanDesk::Enforce(const std::string& identity) const {
  const absl::Status ban = bans_.Check(identity);
  if (ban.ok()) return 0;
  return ExpelAll(registry_, BanEnding(ban),
                  [&](const Connection& connection) { return connection.identity() == identity; });
}

absl::Status BanDesk::List(const v1::ListBansRequest& request,
                           v1::ListBansResponse& response) const {
  Page<std::string, v1::BanInfo> page(request.offset(), request.limit());
  const int64_t now = UnixMilliseconds();
  for (const Ban& ban : bans_.List()) {
    if (ban.until <= now) continue;
    page.Offer(0, ban.identity, [&] {
      v1::BanInfo info;
      info.set_identity(ban.identity);
      info.set_start_unix_seconds(static_cast<double>(ban.issued) / 1000);
      info.set_end_unix_seconds(static_cast<double>(ban.until) / 1000);
      info.set_reason(ban.reason);
      return info;
    });
  }
  response.set_total(page.total());
  for (v1::BanInfo& info : page.Take()) *response.add_bans() = std::move(info);
  return absl::OkStatus();
}

}  // namespace hawser::admin
