#ifndef HAWSER_SERVER_PRESENCE_PRESENCE_H_
#define HAWSER_SERVER_PRESENCE_PRESENCE_H_

#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "base/lease.h"
#include "base/mutex.h"
#include "base/string_map.h"
#include "server/executor/timers.h"
#include "server/outbox/outbox.h"

namespace hawser {

// Knows the members of each topic, and tells the connections that watch it of changes. Any thread
// may call it. Its lock comes before an outbox's.
//
// Telling everyone of each arrival would cost the square of a topic's size when all reconnect at
// once. So a topic is told in rounds, further apart the more watchers it has. A round makes one
// list of changes for all who watched already, and one snapshot for all who are new.
class PresenceBoard {
 public:
  PresenceBoard(Timers& timers, Backlog& backlog) : timers_(timers), backlog_(backlog) {}

  // A member is present while it has been added more often than removed.
  void Add(std::string_view topic, std::string_view member) { Count(topic, member, 1); }
  void Remove(std::string_view topic, std::string_view member) { Count(topic, member, -1); }

  // Sends the outbox, which must outlive the lease, a snapshot and then the changes.
  Lease Watch(std::string_view topic, Outbox& outbox) ABSL_LOCKS_EXCLUDED(mu_);

  // Watchers are told nothing of the topic while the lease lives, so that none sees a list of
  // members that is only partly known.
  Lease Withhold(std::string_view topic) ABSL_LOCKS_EXCLUDED(mu_);

 private:
  struct Room {
    StringMap<int> members;
    StringMap<bool> was_member;  // At the last round, for those that have changed since.
    absl::flat_hash_map<Outbox*, int> watchers;
    absl::flat_hash_set<Outbox*> newcomers;
    int withheld = 0;
    bool scheduled = false;
    Time next_round;
  };

  void Count(std::string_view topic, std::string_view member, int change) ABSL_LOCKS_EXCLUDED(mu_);
  // Changes a room, and then schedules its round or forgets it, as it needs.
  void Update(std::string_view topic, absl::FunctionRef<void(Room&)> change)
      ABSL_LOCKS_EXCLUDED(mu_);
  void Tell(std::string_view topic, Room& room, Wakeups& wakeups)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  Timers& timers_;
  Backlog& backlog_;
  Mutex mu_;
  StringMap<Room> rooms_ ABSL_GUARDED_BY(mu_);
};

}  // namespace hawser

#endif  // HAWSER_SERVER_PRESENCE_PRESENCE_H_
