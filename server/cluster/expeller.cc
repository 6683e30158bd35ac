#include "server/cluster/expeller.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/log.h"
#include "base/status.h"
#include "hawser/v1/admin.pb.h"

namespace hawser::cluster {
namespace {

constexpr Duration kPatience = std::chrono::seconds(2);

std::pair<std::string, std::string> SplitAt(char separator, std::string_view text) {
  return absl::StrSplit(std::string(text), absl::MaxSplits(separator, 1));
}

}  // namespace

void Expeller::Use(Line* line) {
  line_ = line;
  for (auto& [number, request] : std::exchange(requests_, {})) {
    request.outcome.set_value(absl::UnavailableError("Redis is away"));
  }
}

void Expeller::Ask(std::string_view identity, const Ending& ending, Outcome outcome) {
  const uint64_t number = ++last_number_;
  requests_[number] = {std::move(outcome), Clock::now() + kPatience};
  if (line_ == nullptr) return Use(nullptr);
  v1::DisconnectRequest request;
  request.set_identity(std::string(identity));
  request.set_reason(MessageOf(ending.status));
  request.set_reconnect(ending.reconnect);
  line_->commands->Send({"PUBLISH", names_.Channel(Names::kExpel, ""),
                         fmt::format("{}:{} {}", line_->id, number, request.SerializeAsString())},
                        [this, number](const redisReply& receivers) {
                          if (const auto asked = requests_.find(number); asked != requests_.end()) {
                            asked->second.brokers = receivers.integer - 1;
                          }
                          return absl::OkStatus();
                        });
}

void Expeller::OnRequest(std::string_view payload) {
  const auto [sender, encoded] = SplitAt(' ', payload);
  const auto [asker, number] = SplitAt(':', sender);
  v1::DisconnectRequest request;
  if (asker == line_->id || !request.ParseFromString(encoded) || request.identity().empty()) return;
  const int count = expel_here_(
      request.identity(),
      {CloseReason::kKicked, absl::AbortedError(request.reason()), request.reconnect()});
  if (count > 0) {
    Log(LogLevel::kInfo, "an operator on another broker disconnected {} connections by identity",
        count);
  }
  line_->commands->Send({"PUBLISH", names_.Channel(Names::kPrivate, asker),
                         fmt::format("{}{} {}", kAnswer, number, count)});
}

void Expeller::OnAnswer(std::string_view payload) {
  const auto [number_text, count_text] = SplitAt(' ', payload.substr(kAnswer.size()));
  uint64_t number = 0;
  uint32_t count = 0;
  if (!absl::SimpleAtoi(number_text, &number) || !absl::SimpleAtoi(count_text, &count)) return;
  if (const auto asked = requests_.find(number); asked != requests_.end()) {
    ++asked->second.answers;
    asked->second.connections += count;
  }
}

void Expeller::Settle() {
  for (auto next = requests_.begin(); next != requests_.end();) {
    Request& request = next->second;
    const int64_t silent = std::max<int64_t>(request.brokers.value_or(0) - request.answers, 0);
    if ((!request.brokers || silent > 0) && Clock::now() < request.deadline) {
      ++next;
      continue;
    }
    if (request.brokers) {
      request.outcome.set_value(
          Backplane::Expelled{request.connections, static_cast<uint32_t>(silent)});
    } else {
      request.outcome.set_value(absl::UnavailableError("Redis has not answered yet"));
    }
    next = requests_.erase(next);
  }
}

}  // namespace hawser::cluster
