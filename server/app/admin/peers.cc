#include "server/app/admin/peers.h"

#include <algorithm>
#include <functional>

#include "base/status.h"
#include "server/log/log_wait.h"

namespace hawser::admin {

Peers::Peers(MessageLog& log)
    : log_(log), answering_(log.AnswerOthers(std::bind_front(&Peers::Route, this))) {}

absl::StatusOr<MessageLog::Answers> Peers::Ask(Subject subject,
                                               const google::protobuf::Message& request) {
  MessageLog::Answers all;
  HAWSER_RETURN_IF_ERROR(LogWait::BlockOn([&](LogWait::Ticket ticket) {
    log_.AskOthers(
        static_cast<char>(subject) + request.SerializeAsString(),
        [&all, ticket = std::move(ticket)](absl::StatusOr<MessageLog::Answers> answers) mutable {
          if (answers.ok()) all = *answers;
          ticket(answers.status());
        });
  }));
  return all;
}

Lease Peers::Answer(Subject subject, MessageLog::Answerer answerer) {
  const MutexLock lock(mu_);
  answerers_[subject] = std::move(answerer);
  return MakeLease([this, subject] {
    const MutexLock again(mu_);
    answerers_.erase(subject);
  });
}

std::string Peers::Route(std::string_view question) {
  if (question.empty()) return "";
  const MutexLock lock(mu_);
  const auto found = answerers_.find(Subject{question.front()});
  return found == answerers_.end() ? "" : found->second(question.substr(1));
}

void Peers::List(const v1::BrokerInfo& own, v1::Stats& stats) const {
  auto& brokers = *stats.mutable_brokers();
  *brokers.Add() = own;
  brokers[0].set_asked(true);
  for (const std::string& report : log_.ReadReports()) {
    // A broker that has only just started has nothing to report.
    if (v1::BrokerInfo other; other.ParseFromString(report) && !other.name().empty()) {
      brokers.Add(std::move(other));
    }
  }
  std::sort(brokers.begin(), brokers.end(),
            [](const auto& a, const auto& b) { return a.name() < b.name(); });
}

}  // namespace hawser::admin
