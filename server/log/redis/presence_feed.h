#ifndef HAWSER_SERVER_LOG_REDIS_PRESENCE_FEED_H_
#define HAWSER_SERVER_LOG_REDIS_PRESENCE_FEED_H_

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/lease.h"
#include "base/string_map.h"
#include "server/log/redis/partition_link.h"
#include "server/presence/presence.h"

namespace hawser::redis {

// Keeps this broker's members of a partition's topics in Redis, and the presence board in step with
// everyone's. A room is listed once, and its changes then come through the log, so an idle room
// costs nothing. It belongs to the Redis thread, as do its leases.
class PresenceFeed {
 public:
  PresenceFeed(PartitionLink& link, PresenceBoard& board) : link_(link), board_(board) {}

  Lease AddMember(std::string_view topic, std::string_view member);
  // Keeps `until_known` until the board has the topic's members.
  Lease Feed(const std::string& topic, Lease until_known);

  // `broker` is this broker's current name. REQUIRES: the partition is ready.
  void Work(const std::string& broker);
  // Returns false if the batch is damaged.
  bool OnChanges(std::string_view changes);
  void OnLoss();

  // True if Redis has all of this broker's members under that name.
  bool HasSent(std::string_view broker) const {
    return broker == broker_ && unsent_.empty() && !busy_;
  }
  size_t size() const { return rooms_.size(); }

 private:
  // A room's members in Redis, while they are being fetched. Changes that the log brings meanwhile
  // are newer than any page, and so overrule it.
  struct Listing {
    uint64_t number;
    std::string from;  // The bound at which the next page starts.
    StringMap<bool> present;
  };

  struct Room {
    int feeds = 0;
    StringSet members;  // As the board has them. Each is "BROKER\nNAME".
    std::optional<Listing> listing;
    std::vector<Lease> until_known;
  };

  // A topic, and which listing of it.
  using Request = std::pair<std::string, uint64_t>;

  void NoteChange(const std::string& own);
  // True if the changes that came before that request have been sent.
  bool IsDue(const Request& request) const;
  void List(const std::string& topic, Room& room);
  Room* RoomOf(const Request& request);
  void OnLists(std::vector<Request> requests, const Reply& lists);
  void Set(std::string_view topic, Room& room, std::string_view member, bool present);

  PartitionLink& link_;
  PresenceBoard& board_;
  std::string broker_;
  StringMap<int> own_;  // By "TOPIC\nNAME".
  // Those of its own, present or past, of which Redis has the opposite. They go out in turn.
  std::map<uint64_t, std::string> unsent_;
  StringMap<uint64_t, std::string_view> turns_;
  uint64_t last_turn_ = 0;  // Changes and listings count together.
  uint64_t renamed_at_ = 0;
  StringMap<Room> rooms_;
  std::deque<Request> to_list_;
  bool busy_ = false;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_PRESENCE_FEED_H_
