#ifndef HAWSER_SERVER_LOG_REDIS_INQUIRIES_H_
#define HAWSER_SERVER_LOG_REDIS_INQUIRIES_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "absl/random/random.h"
#include "base/mutex.h"
#include "server/log/message_log.h"
#include "server/log/redis/partition_link.h"

namespace hawser::redis {

// Puts this broker's questions to the others and collects their answers, and answers theirs. It
// belongs to the Redis thread.
//
// Both go through the log of any one partition, as "NUMBER TEXT". The number starts with one that
// the asker has picked at random.
class Inquiries {
 public:
  // Any thread may call this one. Without an answerer, questions go unanswered.
  void SetAnswerer(MessageLog::Answerer answerer) ABSL_LOCKS_EXCLUDED(mu_);

  // `broker` is this broker's name on that partition. Ask requires the partition to be ready.
  void Ask(std::string_view question, MessageLog::Answered done, PartitionLink& link,
           std::string_view broker);
  void OnQuestion(std::string_view text, PartitionLink& link, std::string_view broker)
      ABSL_LOCKS_EXCLUDED(mu_);
  void OnAnswer(std::string_view text);
  // Ends the inquiries that have all their answers, or have waited long enough.
  void Work(Time now);

 private:
  struct Inquiry {
    MessageLog::Answered done;
    Time deadline;
    absl::StatusOr<int64_t> others = absl::UnavailableError("Redis has not answered yet");
    std::vector<std::string> answers;
  };

  std::map<std::string, Inquiry> open_;  // By number.
  const std::string own_ = std::to_string(absl::Uniform<uint64_t>(absl::BitGen())) + ".";
  uint64_t asked_ = 0;

  Mutex mu_;  // Held while the answerer runs.
  MessageLog::Answerer answerer_ ABSL_GUARDED_BY(mu_);
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_INQUIRIES_H_
