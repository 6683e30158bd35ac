#ifndef HAWSER_CLIENT_BATCH_H_
#define HAWSER_CLIENT_BATCH_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "base/clock.h"
#include "client/client.h"
#include "hawser/v1/broker.pb.h"
#include "proto/wire.h"

namespace hawser::client {

// Receives a command's outcome. The reply means something only if the status is OK.
using Completion = std::function<void(const absl::Status&, const v1::Reply&)>;

struct Request {
  v1::Command command;
  Completion done;
};

// What the broker's Welcome allows.
struct Limits {
  // Fails if no frame can hold a command whose fields, without the id, take `size` bytes.
  absl::Status CheckCommand(size_t size) const;

  size_t message_size = 0;
  size_t frame_size = 0;
  size_t frame_commands = 0;
};

// A sum of commands that have reached their outcome.
struct Progress {
  uint64_t commands = 0;
  size_t bytes = 0;
  // Of the commands without a Completion, all of which are publishes.
  PublishCounts publishes;
  absl::Status first_failure;
};

// What a stream says of each frame's publishes, so that the broker knows them if they come again.
struct Numbering {
  std::string_view publisher;
  uint32_t stream = 0;
  uint64_t unanswered = 0;
};

// The commands of one ClientFrame, encoded, from the first append to the last answer. Only those
// with a Completion and the frame's last ask for a reply: replies come in order, so each vouches
// for the silent commands before it. Not synchronized.
class Batch {
 public:
  // `first` is the number of its first command, among all of the client's.
  explicit Batch(uint64_t first = 0, Time created = Clock::now())
      : created_(created), first_(first) {}

  Time created() const { return created_; }
  size_t commands() const { return commands_; }
  size_t bytes() const { return bytes_; }
  size_t answered() const { return answered_; }

  bool Obeys(const Limits& limits) const;

  // `size` is that of a command's fields, without the id. The caller writes them.
  bool HasRoom(size_t size, const Limits& limits) const;
  // REQUIRES: !sealed().
  wire::Writer Append(size_t size, bool is_publish, Completion done);

  // Returns the frame to send. REQUIRES: commands() > 0.
  std::string_view Seal(const std::optional<Numbering>& numbering);
  bool sealed() const { return sealed_; }

  // For when its stream has ended, and it may have run. Returns the commands that are unanswered.
  // Those batches have either publishes, which can be sent again, or other commands, which are
  // doomed. `unknown` is the outcome of those that are not sent again. `sent` is by the broker's
  // clock.
  std::vector<Batch> CastDoubt(const absl::Status& unknown, int64_t sent, Progress& progress) &&;
  // From now on it must not be sent again, if it is in doubt.
  void Doom() { doomed_ = !unknown_.ok(); }
  bool doomed() const { return doomed_; }

  // Settles the commands up to the one at `index`, which `reply` answers. Returns false if that is
  // not a reply that the protocol allows next.
  bool Answer(uint64_t index, const v1::Reply& reply, Progress& progress);
  // Settles all the commands that remain: with `status`, unless it is in doubt.
  void Fail(const absl::Status& status, Progress& progress);

 private:
  struct Waiter {
    size_t index;
    Completion done;
  };

  // The index of the next command that has a Completion, or commands() if there is none.
  size_t NextAwaited() const;
  void SettleNext(const absl::Status& status, const v1::Reply& reply, Progress& progress);

  Time created_;
  uint64_t first_;
  std::string frame_;
  size_t bytes_ = 0;       // Of its commands. The numbering follows them.
  size_t last_id_at_ = 0;  // Where in `frame_` the last command's one-byte id is.
  size_t commands_ = 0;
  size_t answered_ = 0;
  std::vector<Waiter> waiters_;
  size_t next_waiter_ = 0;
  bool has_publishes_ = false;
  bool sealed_ = false;
  bool doomed_ = false;
  // Once it is in doubt.
  absl::Status unknown_;
  int64_t first_sent_ = 0;
};

}  // namespace hawser::client

#endif  // HAWSER_CLIENT_BATCH_H_
