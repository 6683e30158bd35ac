#ifndef HAWSER_SERVER_LOG_REDIS_INQUIRIES_H_
#define HAWSER_SERVER_LOG_REDIS_INQUIRIES_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "base/mutex.h"
#include "server/log/message_log.h"
#include "server/log/redis/link_pair.h"

namespace hawser::redis {

// Puts this broker's questions to the others and collects their answers, and answers theirs. It
// belongs to the Redis thread.
//
// Redis says how many brokers got a question. Each answers on the asker's private channel, with
// "answer NUMBER ANSWER".
class Inquiries {
 public:
  static constexpr std::string_view kAnswer = "answer ";

  explicit Inquiries(const Names& names) : names_(names) {}

  // Any thread may call this one. Without an answerer, questions go unanswered.
  void SetAnswerer(MessageLog::Answerer answerer) ABSL_LOCKS_EXCLUDED(mu_);

  // Null during an outage.
  void Use(LinkPair* links);

  void Ask(std::string_view question, MessageLog::Answered done);
  void OnQuestion(std::string_view payload) ABSL_LOCKS_EXCLUDED(mu_);
  void OnAnswer(std::string_view payload);
  // Ends the inquiries that have all their answers, or have waited long enough.
  void Settle();

 private:
  struct Inquiry {
    MessageLog::Answered done;
    Time deadline;
    std::optional<int64_t> brokers;  // Other than this one.
    std::vector<std::string> answers;
  };

  const Names& names_;
  LinkPair* links_ = nullptr;
  uint64_t last_number_ = 0;
  std::map<uint64_t, Inquiry> open_;

  Mutex mu_;  // Held while the answerer runs.
  MessageLog::Answerer answerer_ ABSL_GUARDED_BY(mu_);
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_INQUIRIES_H_
