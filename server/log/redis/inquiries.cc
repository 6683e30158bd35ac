#include "server/log/redis/inquiries.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace hawser::redis {
namespace {

constexpr Duration kPatience = std::chrono::seconds(2);

std::pair<std::string, std::string> SplitAt(char separator, std::string_view text) {
  return absl::StrSplit(std::string(text), absl::MaxSplits(separator, 1));
}

}  // namespace

void Inquiries::SetAnswerer(MessageLog::Answerer answerer) {
  const MutexLock lock(mu_);
  answerer_ = std::move(answerer);
}

void Inquiries::Use(LinkPair* links) {
  links_ = links;
  for (auto& [number, inquiry] : std::exchange(open_, {})) {
    inquiry.done(absl::UnavailableError("Redis is away"));
  }
}

void Inquiries::Ask(std::string_view question, MessageLog::Answered done) {
  const uint64_t number = ++last_number_;
  open_[number] = {std::move(done), Clock::now() + kPatience};
  if (links_ == nullptr) return Use(nullptr);
  links_->commands->Send({"PUBLISH", names_.Channel(Names::kQuestion, ""),
                          fmt::format("{}:{} {}", links_->id, number, question)},
                         [this, number](const redisReply& receivers) {
                           if (const auto asked = open_.find(number); asked != open_.end()) {
                             asked->second.brokers = receivers.integer - 1;
                           }
                           return absl::OkStatus();
                         });
}

void Inquiries::OnQuestion(std::string_view payload) {
  const auto [sender, question] = SplitAt(' ', payload);
  const auto [asker, number] = SplitAt(':', sender);
  const MutexLock lock(mu_);
  if (asker == links_->id || answerer_ == nullptr) return;
  links_->commands->Send({"PUBLISH", names_.Channel(Names::kPrivate, asker),
                          fmt::format("{}{} {}", kAnswer, number, answerer_(question))});
}

void Inquiries::OnAnswer(std::string_view payload) {
  auto [number_text, answer] = SplitAt(' ', payload.substr(kAnswer.size()));
  uint64_t number = 0;
  if (!absl::SimpleAtoi(number_text, &number)) return;
  if (const auto asked = open_.find(number); asked != open_.end()) {
    asked->second.answers.push_back(std::move(answer));
  }
}

void Inquiries::Settle() {
  for (auto next = open_.begin(); next != open_.end();) {
    Inquiry& inquiry = next->second;
    const int64_t silent =
        std::max<int64_t>(inquiry.brokers.value_or(0) - std::ssize(inquiry.answers), 0);
    if ((!inquiry.brokers || silent > 0) && Clock::now() < inquiry.deadline) {
      ++next;
      continue;
    }
    if (inquiry.brokers) {
      inquiry.done(MessageLog::Answers{std::move(inquiry.answers), static_cast<uint32_t>(silent)});
    } else {
      inquiry.done(absl::UnavailableError("Redis has not answered yet"));
    }
    next = open_.erase(next);
  }
}

}  // namespace hawser::redis
