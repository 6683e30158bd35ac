#ifndef HAWSER_SERVER_LOG_REDIS_LAYOUT_BATCH_WRITER_H_
#define HAWSER_SERVER_LOG_REDIS_LAYOUT_BATCH_WRITER_H_

#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/string_map.h"
#include "server/log/redis/layout/claim_writer.h"

namespace hawser::redis {

// Makes the publish script's arguments out of runs.
class BatchWriter {
 public:
  // To be called before Add, if the run has a claim. It must not be added if this returns false.
  bool MakeClaim(const Claim& claim) { return claims_.Add(claim, runs_); }
  // `topic` must outlive the arguments.
  void Add(std::string_view topic, size_t count, std::string_view stored_run);
  // Has the last message of the run that was just added kept for that time. `message` is it alone
  // as a StoredRun, or empty to clear the topic's, and must last until Arguments is called.
  void Retain(size_t count, Duration time, std::string_view message);
  // They point into this.
  std::vector<std::string_view> Arguments();

 private:
  struct Draft {
    std::string sizes;
    std::vector<std::string_view> topics;
    std::string body;
  };

  struct Wish {
    uint32_t run;
    uint32_t count;
    Duration time;
    std::string_view message;
  };

  std::vector<Draft> batches_;
  uint32_t runs_ = 0;
  ClaimWriter claims_;
  StringMap<Wish, std::string_view> wishes_;  // Only each topic's last counts.
  std::string packed_wishes_;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_LAYOUT_BATCH_WRITER_H_
