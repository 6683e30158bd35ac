#include "server/log/redis/inquiries.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_split.h"
#include "fmt/core.h"

namespace hawser::redis {
namespace {

constexpr Duration kPatience = std::chrono::seconds(2);

std::pair<std::string, std::string> SplitNumber(std::string_view text) {
  return absl::StrSplit(std::string(text), absl::MaxSplits(' ', 1));
}

void Tell(PartitionLink& link, std::string_view broker, Batch::Kind kind, std::string_view number,
          std::string_view text, LinkPair::OnAnswer done) {
  link.Run(Script::kTell, {broker, std::to_string(kind), fmt::format("{} {}", number, text)},
           std::move(done));
}

}  // namespace

void Inquiries::SetAnswerer(MessageLog::Answerer answerer) {
  const MutexLock lock(mu_);
  answerer_ = std::move(answerer);
}

void Inquiries::Ask(std::string_view question, MessageLog::Answered done, PartitionLink& link,
                    std::string_view broker) {
  const std::string number = own_ + std::to_string(++asked_);
  open_[number] = {std::move(done), Clock::now() + kPatience};
  Tell(link, broker, Batch::kQuestion, number, question,
       [this, number](const absl::StatusOr<Answer>& answer) {
         const auto asked = open_.find(number);
         if (asked == open_.end()) return;
         if (answer.ok()) {
           asked->second.others = answer->result.integer();
         } else {
           asked->second.others = absl::UnavailableError(answer.status().message());
         }
       });
}

void Inquiries::OnQuestion(std::string_view text, PartitionLink& link, std::string_view broker) {
  const auto [number, question] = SplitNumber(text);
  const MutexLock lock(mu_);
  if (number.starts_with(own_) || answerer_ == nullptr) return;
  const std::string answer = answerer_(question);
  if (link.ready()) Tell(link, broker, Batch::kAnswer, number, answer, [](const auto& /*sent*/) {});
}

void Inquiries::OnAnswer(std::string_view text) {
  auto [number, answer] = SplitNumber(text);
  if (const auto asked = open_.find(number); asked != open_.end()) {
    asked->second.answers.push_back(std::move(answer));
  }
}

void Inquiries::Work(Time now) {
  for (auto next = open_.begin(); next != open_.end();) {
    Inquiry& inquiry = next->second;
    const int64_t silent =
        std::max<int64_t>(inquiry.others.value_or(0) - std::ssize(inquiry.answers), 0);
    if ((!inquiry.others.ok() || silent > 0) && now < inquiry.deadline) {
      ++next;
      continue;
    }
    if (inquiry.others.ok()) {
      inquiry.done(MessageLog::Answers{std::move(inquiry.answers), static_cast<uint32_t>(silent)});
    } else {
      inquiry.done(inquiry.others.status());
    }
    next = open_.erase(next);
  }
}

}  // namespace hawser::redis
