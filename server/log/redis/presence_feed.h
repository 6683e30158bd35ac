#ifndef HAWSER_SERVER_LOG_REDIS_PRESENCE_FEED_H_
#define HAWSER_SERVER_LOG_REDIS_PRESENCE_FEED_H_

#include <string>
#include <vector>

#include "base/lease.h"
#include "base/string_map.h"
#include "server/log/redis/link_pair.h"
#include "server/presence/presence.h"

namespace hawser::redis {

// Keeps this broker's members of each topic in Redis, where they expire unless renewed, and the
// presence board in step with everyone's. It belongs to the Redis thread.
class PresenceFeed {
 public:
  PresenceFeed(const Names& names, std::string node, PresenceBoard& board)
      : names_(names), node_(std::move(node)), board_(board) {}

  // `change` is 1 or -1.
  void CountMember(const std::string& topic, const std::string& member, int change);
  // Keeps `until_known` until the board has the topic's members.
  void CountFeed(const std::string& topic, int change, Lease until_known);

  // Null during an outage.
  void Use(LinkPair* links);
  void OnChange(std::string_view topic, std::string_view version);
  // Once a second.
  void Renew();
  void Send();

  // False while something waits to be sent.
  bool idle() const { return due_.empty(); }
  size_t size() const { return rooms_.size(); }

 private:
  struct Room {
    StringMap<int> own;
    StringSet unsent;     // Own members that have come or gone.
    bool replace = true;  // Redis's idea of the own members is not to be trusted.
    int feeds = 0;
    std::vector<Lease> until_known;
    StringSet members;  // As the board has them.
    std::string version;
    bool busy = false;
    Time earliest;  // For the next exchange.
    Time renewal;
  };

  Room& Touch(const std::string& topic);
  void Subscribe(const std::string& topic, Room& room);
  void Exchange(const std::string& topic, Room& room);
  absl::Status OnAnswer(const std::string& topic, size_t own, const redisReply& reply);
  void SetMembers(const std::string& topic, Room& room, StringSet members);
  // Forgets a room that nobody needs any more. Returns true if it did.
  bool Drop(const std::string& topic, Room& room);

  const Names& names_;
  const std::string node_;
  PresenceBoard& board_;
  LinkPair* links_ = nullptr;
  StringMap<Room> rooms_;
  StringSet due_;
};

}  // namespace hawser::redis

#endif  // HAWSER_SERVER_LOG_REDIS_PRESENCE_FEED_H_
