#ifndef HAWSER_SERVER_HUB_SUBSCRIBER_H_
#define HAWSER_SERVER_HUB_SUBSCRIBER_H_

#include <atomic>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "base/lease.h"
#include "base/mutex.h"
#include "base/string_map.h"
#include "server/hub/hub.h"

namespace hawser {

// One connection's subscriptions. The client and each of its channel instances hold their own, and
// a topic flows, once, while any of them holds it. The connection owns it; any thread may call it.
// Its lock comes before the hub's and the presence board's.
class Subscriber {
 public:
  // The topics and patterns of one holder. The holder owns this set, and is known by its address.
  using Holdings = StringSet;

  // Returns the event to send ahead of the messages, if any. A pattern has no position.
  using Confirm =
      absl::FunctionRef<std::optional<Event>(std::optional<Position> from, uint64_t head)>;

  // Makes a pattern's replay, which goes up to those marks.
  using MakeReplay = absl::FunctionRef<std::shared_ptr<PatternReplay>(const Marks& until)>;

  Subscriber(Hub& hub, Outbox& outbox) : hub_(hub), outbox_(outbox) {}
  ~Subscriber() { Close(); }

  // Fails with FAILED_PRECONDITION if `start` would rewind a topic that already flows.
  // REQUIRES: `topic` is a valid pattern, and starts from now if it has a wildcard.
  absl::Status Add(Holdings& holdings, std::string_view topic, const Start& start, Confirm confirm)
      ABSL_LOCKS_EXCLUDED(mu_);
  // Adds a pattern that has cursors, and may have a replay. Fails with FAILED_PRECONDITION if that
  // could only rewind what already flows. After Close it makes no replay.
  absl::Status AddResumable(Holdings& holdings, std::string_view pattern, const Start& start,
                            MakeReplay make) ABSL_LOCKS_EXCLUDED(mu_);

  // Keeps the lease for as long as that holder has the topic, in place of any earlier one.
  void Attach(const Holdings& holdings, std::string_view topic, Lease lease)
      ABSL_LOCKS_EXCLUDED(mu_);

  // Returns false if the holder did not have it.
  bool Remove(Holdings& holdings, std::string_view topic) ABSL_LOCKS_EXCLUDED(mu_);

  // Returns true if `test` does for any topic or pattern of that holder. It must not call this
  // object.
  bool AnyOf(const Holdings& holdings, absl::FunctionRef<bool(std::string_view topic)> test)
      ABSL_LOCKS_EXCLUDED(mu_);

  // Tops up the outbox's next frame from history. The writer calls it before each Take, which is
  // how a replay goes at the socket's pace and holds no worker.
  void Replay(size_t frame_size = Outbox::kFrameSize) ABSL_LOCKS_EXCLUDED(mu_);

  // Calls `done` once no replay is under way, perhaps at once. It must not call this object.
  void AfterReplays(absl::AnyInvocable<void()> done) ABSL_LOCKS_EXCLUDED(mu_);

  // Ends every subscription. Later ones succeed and do nothing.
  void Close() ABSL_LOCKS_EXCLUDED(mu_);

  int64_t count() const { return count_.Get(); }

 private:
  using Holders = absl::InlinedVector<std::pair<const Holdings*, Lease>, 1>;

  static Holders::iterator Find(Holders& holders, const Holdings& holdings);
  void Hold(Holdings& holdings, std::string_view topic) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void RemovePatterns(std::span<const std::string_view> patterns, Wakeups& wakeups)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void NoteChange(std::string_view topic, bool held) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  std::vector<std::pair<std::string, bool>> TakeChanges() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void Count(int64_t change);
  void ReplaysChanged() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  Hub& hub_;
  Outbox& outbox_;
  Gauge count_;
  std::atomic<bool> replaying_ = false;

  Mutex mu_;
  StringMap<Holders> holders_ ABSL_GUARDED_BY(mu_);
  size_t patterns_ ABSL_GUARDED_BY(mu_) = 0;
  StringSet resumable_ ABSL_GUARDED_BY(mu_);
  // For the next interlude, once one has had a replay.
  std::unique_ptr<StringMap<bool>> changes_ ABSL_GUARDED_BY(mu_);
  std::set<std::string, std::less<>> replays_ ABSL_GUARDED_BY(mu_);
  std::string last_replayed_ ABSL_GUARDED_BY(mu_);  // Replays take turns.
  absl::AnyInvocable<void()> after_replays_ ABSL_GUARDED_BY(mu_);
  bool closed_ ABSL_GUARDED_BY(mu_) = false;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_HUB_SUBSCRIBER_H_
