#include "server/log/redis/presence_feed.h"

#include "base/text.h"

namespace hawser::redis {
namespace {

constexpr Duration kRenewal = std::chrono::seconds(2);
constexpr const char* kTtlMilliseconds = "10000";
// An exchange reads all members, so a large topic has fewer of them.
constexpr Duration kPausePerMember = std::chrono::microseconds(40);

}  // namespace

void PresenceFeed::CountMember(const std::string& topic, const std::string& member, int change) {
  Room& room = Touch(topic);
  const int count = room.own[member] += change;
  if (count == 0) room.own.erase(member);
  if (count == 0 || count == change) room.unsent.insert(member);
  if (links_ == nullptr) {
    room.unsent.clear();  // All will be replaced.
    Drop(topic, room);
  }
}

void PresenceFeed::CountFeed(const std::string& topic, int change, Lease until_known) {
  Room& room = Touch(topic);
  room.feeds += change;
  if (room.version.empty() && change > 0) room.until_known.push_back(std::move(until_known));
  if (links_ == nullptr) Drop(topic, room);
}

PresenceFeed::Room& PresenceFeed::Touch(const std::string& topic) {
  const auto [entry, is_new] = rooms_.try_emplace(topic);
  if (is_new) Subscribe(topic, entry->second);
  due_.insert(topic);
  return entry->second;
}

void PresenceFeed::Use(LinkPair* links) {
  links_ = links;
  for (auto& [topic, room] : rooms_) {
    room.replace = true;
    due_.insert(topic);
    Subscribe(topic, room);
  }
}

void PresenceFeed::Subscribe(const std::string& topic, Room& room) {
  room.busy = true;
  if (links_ == nullptr) return;
  links_->messages->Send({"SUBSCRIBE", names_.Channel(Names::kPresence, topic)},
                         [this, topic](const redisReply& /*confirmation*/) {
                           rooms_.at(topic).busy = false;
                           return absl::OkStatus();
                         });
}

void PresenceFeed::OnChange(std::string_view topic, std::string_view version) {
  const auto found = rooms_.find(topic);
  if (found != rooms_.end() && found->second.version != version) due_.emplace(topic);
}

void PresenceFeed::Renew() {
  const Time now = Clock::now();
  for (const auto& [topic, room] : rooms_) {
    if (room.renewal <= now) due_.insert(topic);
  }
}

void PresenceFeed::Send() {
  const Time now = Clock::now();
  for (auto next = due_.begin(); next != due_.end();) {
    const auto topic = next++;
    Room& room = rooms_.at(*topic);
    if (room.busy || now < room.earliest) continue;
    Exchange(*topic, room);
    due_.erase(topic);
  }
  if (due_.empty()) due_.clear();  // Frees its slots, which the loop above would walk.
}

void PresenceFeed::Exchange(const std::string& topic, Room& room) {
  std::vector<std::string> words = {"EVALSHA",
                                    links_->presence_script,
                                    "1",
                                    names_.Key(topic, "presence"),
                                    node_,
                                    kTtlMilliseconds,
                                    names_.Channel(Names::kPresence, topic),
                                    links_->Fresh(),
                                    room.version,
                                    room.replace ? "1" : "0"};
  if (std::exchange(room.replace, false)) {
    for (const auto& [member, count] : room.own) room.unsent.insert(member);
  }
  for (const std::string& member : std::exchange(room.unsent, {}))
    words.push_back((room.own.contains(member) ? "+" : "-") + member);
  room.busy = true;
  links_->commands->Send({words.begin(), words.end()},
                         [this, topic, own = room.own.size()](const redisReply& reply) {
                           return OnAnswer(topic, own, reply);
                         });
}

absl::Status PresenceFeed::OnAnswer(const std::string& topic, size_t own, const redisReply& reply) {
  if (reply.elements != 3) return absl::UnavailableError("its answer makes no sense");
  Room& room = rooms_.at(topic);
  room.busy = false;
  if (std::cmp_not_equal(reply.element[0]->integer, own)) {  // They expired, or Redis lost them.
    room.replace = true;
    due_.insert(topic);
  } else if (const redisReply& all = *reply.element[2]; all.type == REDIS_REPLY_ARRAY) {
    StringSet members;
    for (size_t i = 0; i < all.elements; ++i) members.insert(ToUtf8(TextOf(*all.element[i])));
    SetMembers(topic, room, std::move(members));
    room.version = TextOf(*reply.element[1]);
    room.until_known.clear();
  }
  room.earliest = Clock::now() + kPausePerMember * std::ssize(room.members);
  room.renewal = Clock::now() + kRenewal;
  if (room.unsent.empty() && Drop(topic, room))
    links_->messages->Send({"UNSUBSCRIBE", names_.Channel(Names::kPresence, topic)});
  return absl::OkStatus();
}

void PresenceFeed::SetMembers(const std::string& topic, Room& room, StringSet members) {
  const Lease all_at_once = board_.Withhold(topic);
  for (const std::string& member : members) {
    if (room.members.erase(member) == 0) board_.Add(topic, member);
  }
  for (const std::string& member : room.members) board_.Remove(topic, member);
  room.members = std::move(members);
}

bool PresenceFeed::Drop(const std::string& topic, Room& room) {
  if (room.feeds > 0 || !room.own.empty()) return false;
  SetMembers(topic, room, {});
  due_.erase(topic);
  rooms_.erase(topic);
  return true;
}

}  // namespace hawser::redis
