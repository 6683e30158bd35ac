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

  // Adds commands that only make sense on this stream, ahead of the queue's. If the stream ends
  // before an answer, that command is forgotten: `done` is not called.
  void AddRestores(std::vector<Request> requests);

  // Returns the next frame, which from now on counts as sent.
  std::optional<std::string_view> NextFrame();

  // Returns false if the reply is out of place.
  bool Answer(const v1::Reply& reply);

  // Tells the queue of the answers so far, waking whoever waits for them.
  void Report();

  // Ends the stream's account. The commands after `last_sequence`, if the broker gave one, go back
  // to the queue; the other unanswered ones fail with an unknown outcome.
  void Abandon(const absl::Status& cause, std::optional<uint64_t> last_sequence);

 private:
  struct Sent {
    Batch batch;
    uint64_t first_sequence;
    bool restores;
  };

  CommandQueue& queue_;
  std::deque<Batch> restores_;  // Not yet sent.
  std::deque<Sent> sent_;
  uint64_t next_sequence_ = 1;
  Progress progress_;
};

}  // namespace hawser::client

#endif  // HAWSER_CLIENT_PIPELINE_H_
