#ifndef HAWSER_SERVER_BACKPLANE_BACKPLANE_H_
#define HAWSER_SERVER_BACKPLANE_BACKPLANE_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "base/lease.h"
#include "base/string_map.h"
#include "metrics/snapshot.h"
#include "metrics/traffic_meter.h"
#include "proto/position.h"
#include "server/hub/run.h"
#include "server/outbox/ending.h"
#include "server/outbox/ready_list.h"

namespace hawser {

// What puts messages in order and brings them, and the members of topics, to the hub and the
// presence board of every broker that wants them. Any thread may call it, and none is made to wait.
// Callbacks run at once or later on another thread, and hold no lock.
class Backplane {
 public:
  // Consecutive publications on one valid topic.
  struct Group {
    std::span<const Publication> publications;
    // Where the first landed. A group that comes with an error is passed over.
    absl::StatusOr<Position> result = Position();
  };
  using Published = absl::AnyInvocable<void(std::span<const Group> groups, Wakeups& wakeups)>;

  virtual ~Backplane() = default;

  // True if every callback runs before the call returns.
  virtual bool immediate() const = 0;

  // Calls finish in the order made. It needs the publications only until it returns.
  virtual void Publish(std::vector<Group> groups, std::string_view sender, Published done) = 0;
  // True while so much awaits its outcome that those who can wait should.
  virtual bool congested() const = 0;

  // Has the hub fed with a topic or pattern. `ready` is called when the hub has what was published
  // before this call, as far back as `start` needs and history reaches. During an outage that can
  // take for ever; it is destroyed uncalled if the lease ends first.
  virtual Lease Listen(std::string_view pattern, const Start& start,
                       absl::AnyInvocable<void()> ready) = 0;

  // Makes someone a member of a topic.
  virtual Lease Attend(std::string_view topic, std::string_view member) = 0;
  // Has the presence board kept up to date on a topic.
  virtual Lease Follow(std::string_view topic) = 0;

  struct Expelled {
    uint32_t connections = 0;
    uint32_t silent_brokers = 0;
  };
  // Has the other brokers end that identity's connections. This one call does wait, for their
  // answers, but no longer than a few seconds.
  virtual absl::StatusOr<Expelled> ExpelElsewhere(std::string_view identity,
                                                  const Ending& ending) = 0;

  struct BusyTopic {
    Position head;
    Traffic traffic;
  };
  // The topics that this broker's clients publish the most to, if the hub may not have them.
  virtual StringMap<BusyTopic> ReadBusyTopics() const = 0;

  // UNAVAILABLE, with the cause, during an outage.
  virtual absl::Status health() const = 0;
  virtual BackplaneStats Read() const = 0;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_BACKPLANE_BACKPLANE_H_
