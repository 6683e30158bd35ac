#include "server/app/admin/expeller.h"

#include <functional>

#include "absl/strings/numbers.h"
#include "base/logging.h"
#include "base/status.h"
#include "base/text.h"
#include "server/dispatcher/connection.h"

namespace hawser::admin {

int ExpelAll(const Registry& registry, const Ending& ending,
             absl::FunctionRef<bool(const Connection&)> is_chosen) {
  int count = 0;
  for (const auto& connection : registry.List()) {
    if (!is_chosen(*connection)) continue;
    connection->End(Phase::kExpelled, ending);
    ++count;
  }
  return count;
}

absl::Status AddUp(const absl::StatusOr<MessageLog::Answers>& others,
                   v1::DisconnectResponse& response) {
  HAWSER_RETURN_IF_ERROR(others.status());
  response.set_silent_brokers(others->silent_brokers);
  for (const std::string& answer : others->answers) {
    if (uint32_t count = 0; absl::SimpleAtoi(answer, &count)) {
      response.set_disconnected(response.disconnected() + count);
    }
  }
  return absl::OkStatus();
}

Expeller::Expeller(const Registry& registry, Peers& peers)
    : registry_(registry),
      peers_(peers),
      answering_(
          peers.Answer(Peers::Subject::kDisconnect, std::bind_front(&Expeller::Answer, this))) {}

absl::Status Expeller::Disconnect(const v1::DisconnectRequest& request,
                                  v1::DisconnectResponse& response) {
  const std::string& id = request.connection_id();
  if (id.empty() && request.identity().empty()) {
    return absl::InvalidArgumentError("name a connection, or an identity that is not empty");
  }
  const int here = ExpelHere(request);
  response.set_disconnected(here);
  if (id.empty()) {
    Log(LogLevel::kInfo, "an operator disconnected {} connections by identity", here);
    return Blame(fmt::format("this broker ended {}, but the others may not have been told", here),
                 AddUp(peers_.Ask(Peers::Subject::kDisconnect, request), response));
  }
  if (here == 0) return Error(Code::kNotFound, "there is no connection {}", Quoted(id));
  Log(LogLevel::kInfo, "an operator disconnected connection {}", id);
  return absl::OkStatus();
}

int Expeller::ExpelHere(const v1::DisconnectRequest& request) const {
  const std::string reason =
      request.reason().empty() ? "disconnected by an operator" : request.reason();
  const Ending ending{CloseReason::kKicked, absl::AbortedError(reason), request.reconnect()};
  return ExpelAll(registry_, ending, [&](const Connection& connection) {
    return request.connection_id().empty()
               ? connection.identity() == request.identity()
               : ConnectionName(connection.id()) == request.connection_id();
  });
}

std::string Expeller::Answer(std::string_view question) const {
  v1::DisconnectRequest request;
  if (!request.ParseFromString(std::string(question)) || request.identity().empty()) return "";
  const int count = ExpelHere(request);
  if (count > 0) {
    Log(LogLevel::kInfo, "an operator on another broker disconnected {} connections by identity",
        count);
  }
  return std::to_string(count);
}

}  // namespace hawser::admin
