#ifndef HAWSER_CLIENT_PIPELINE_H_
#define HAWSER_CLIENT_PIPELINE_H_

#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "client/batch.h"
#include "client/command_queue.h"

namespace hawser::client {

// The commands of one stream, from sending to answer: first those that restore subscriptions and
// channels, then the queue's. It belongs to the loop's thread.
class Pipeline {
 public:
  explicit Pipeline(CommandQueue& queue) : queue_(queue) {}

  // Has the publishes numbered, so that they can be sent again. It keeps `publisher`.
  void Number(std::string_view publisher, uint32_t stream, int64_t brokers_unix_milliseconds);

  // Adds commands that only make sense on this stream, ahead of the queue's. If the stream ends
  // before an answer, that command is forgotten: `done` is not called.
  void AddRestores(std::vector<Request> requests);

  // Returns the next frame, which from now on counts as sent.
  std::optional<std::string_view> NextFrame();

  // Returns false if the reply is out of place.
  bool Answer(const v1::Reply& reply);

  // Tells the queue of the answers so far, waking whoever waits for them.
  void Report();

  // Ends the stream's account. The unanswered commands go back to the queue. Those after
  // `last_sequence`, if the broker gave one, have not run. Of the others, only numbered publishes
  // will be sent again. The rest fail with an unknown outcome, each in its turn.
  void Abandon(const absl::Status& cause, std::optional<uint64_t> last_sequence);

 private:
  struct Sent {
    Batch batch;
    uint64_t first_sequence;
    bool restores;
    Time at = Clock::now();
  };

  // A doomed batch is not sent, but waits here for the earlier commands' outcomes.
  void FailDoomed();

  CommandQueue& queue_;
  std::deque<Batch> restores_;  // Not yet sent.
  std::deque<Sent> sent_;
  uint64_t next_sequence_ = 1;
  Progress progress_;
  std::optional<Numbering> numbering_;
  // The broker's clock showed no less at this time.
  int64_t brokers_unix_milliseconds_ = 0;
  Time welcomed_;
};

}  // namespace hawser::client

#endif  // HAWSER_CLIENT_PIPELINE_H_
