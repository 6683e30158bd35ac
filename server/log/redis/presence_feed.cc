#include "server/log/redis/presence_feed.h"

#include "base/text.h"
#include "fmt/core.h"

namespace hawser::redis {
namespace {

// Of changes in one script. They make one entry of the log, which should be no larger than a piece.
constexpr size_t kMostBytes = kPieceSize;
constexpr size_t kMostRooms = 512;
// As the script has it.
constexpr size_t kMembersPerAnswer = 2000;

// A topic has no line break, and nor has a broker's name.
std::pair<std::string_view, std::string_view> SplitLine(std::string_view text) {
  const size_t end = std::min(text.find('\n'), text.size());
  return {text.substr(0, end), text.substr(std::min(end + 1, text.size()))};
}

}  // namespace

Lease PresenceFeed::AddMember(std::string_view topic, std::string_view member) {
  std::string own = fmt::format("{}\n{}", topic, member);
  if (++own_[own] == 1) NoteChange(own);
  return MakeLease([this, own = std::move(own)] {
    if (--own_[own] > 0) return;
    own_.erase(own);
    Shrink(own_);
    NoteChange(own);
  });
}

void PresenceFeed::NoteChange(const std::string& own) {
  if (!link_.ready()) return;  // All are sent again, under the broker's next name.
  // A second change undoes the first, so no amount of coming and going makes a long queue.
  if (const auto undone = turns_.extract(own)) {
    unsent_.erase(undone.mapped());
  } else {
    const auto& [turn, kept] = *unsent_.emplace_hint(unsent_.end(), ++last_turn_, own);
    turns_.emplace(kept, turn);
  }
}

bool PresenceFeed::IsDue(const Request& request) const {
  return unsent_.empty() || unsent_.begin()->first > std::max(request.second, renamed_at_);
}

Lease PresenceFeed::Feed(const std::string& topic, Lease until_known) {
  Room& room = rooms_[topic];
  if (room.feeds++ == 0) List(topic, room);
  if (room.listing) room.until_known.push_back(std::move(until_known));
  return MakeLease([this, topic] {
    Room& left = rooms_.at(topic);
    if (--left.feeds > 0) return;
    for (const std::string& member : StringSet(left.members)) Set(topic, left, member, false);
    rooms_.erase(topic);
    Shrink(rooms_);
    // In an outage nothing else would take it off the queue.
    if (to_list_.size() > 2 * rooms_.size()) {
      std::erase_if(to_list_,
                    [this](const Request& request) { return RoomOf(request) == nullptr; });
    }
  });
}

void PresenceFeed::OnLoss() {
  to_list_.clear();
  for (auto& [topic, room] : rooms_) List(topic, room);
}

void PresenceFeed::List(const std::string& topic, Room& room) {
  room.listing = Listing{++last_turn_, fmt::format("[t{}\n", topic)};
  to_list_.emplace_back(topic, last_turn_);
}

PresenceFeed::Room* PresenceFeed::RoomOf(const Request& request) {
  const auto found = rooms_.find(request.first);
  if (found == rooms_.end()) return nullptr;
  const std::optional<Listing>& listing = found->second.listing;
  return listing && listing->number == request.second ? &found->second : nullptr;
}

void PresenceFeed::Work(const std::string& broker) {
  if (broker != broker_) {
    broker_ = broker;
    turns_.clear();
    unsent_.clear();
    for (const auto& [own, count] : own_) NoteChange(own);
    renamed_at_ = last_turn_;
  }
  if (busy_ || (unsent_.empty() && to_list_.empty())) return;

  std::vector<std::string> words = {broker_, ""};
  for (size_t bytes = 0; !unsent_.empty() && bytes < kMostBytes; unsent_.erase(unsent_.begin())) {
    const std::string& own = unsent_.begin()->second;
    turns_.erase(own);
    const auto [topic, member] = SplitLine(own);
    const char sign = own_.contains(own) ? '+' : '-';
    bytes += words.emplace_back(fmt::format("{}{}\n{}\n{}", sign, topic, broker_, member)).size();
  }
  Shrink(turns_);
  words[1] = std::to_string(words.size() - 2);
  // Lists come after the changes, so that a new member is in its own first snapshot.
  std::vector<Request> requests;
  for (; !to_list_.empty() && IsDue(to_list_.front()) && requests.size() < kMostRooms;
       to_list_.pop_front()) {
    const Room* room = RoomOf(to_list_.front());
    if (room == nullptr || !room->listing) continue;
    words.push_back(room->listing->from);
    words.push_back(fmt::format("(t{}{}", to_list_.front().first, static_cast<char>('\n' + 1)));
    requests.push_back(std::move(to_list_.front()));
  }
  busy_ = true;
  link_.RunInOrder(
      Script::kPresence, {words.begin(), words.end()},
      [this, requests = std::move(requests)](const Answer& answer, Wakeups* wakeups) mutable {
        busy_ = false;
        OnLists(std::move(requests), wakeups == nullptr ? Reply() : answer.result);
      });
}

void PresenceFeed::OnLists(std::vector<Request> requests, const Reply& lists) {
  size_t total = 0;
  for (size_t i = 0; i < requests.size(); ++i) {
    const Reply list = lists[i];
    total += list.size();
    Room* room = RoomOf(requests[i]);
    if (room == nullptr || !room->listing) continue;
    Listing& listing = *room->listing;
    for (size_t j = 0; j < list.size(); ++j) {
      listing.present.try_emplace(SplitLine(list[j].text()).second, true);
    }
    if (i >= lists.size() || total >= kMembersPerAnswer) {
      if (list.size() > 0) listing.from = fmt::format("({}", list[list.size() - 1].text());
      to_list_.push_back(std::move(requests[i]));
      continue;
    }
    const std::string& topic = requests[i].first;
    const Lease all_at_once = board_.Withhold(topic);
    for (const std::string& member : room->members) listing.present.try_emplace(member, false);
    for (const auto& [member, present] : listing.present) Set(topic, *room, member, present);
    room->listing.reset();
    room->until_known.clear();
  }
}

bool PresenceFeed::OnChanges(std::string_view changes) {
  for (Unpacker records(changes); !records.rest().empty();) {
    const std::string_view change = records.Bytes(records.Small());
    if (!records.ok() || change.empty()) return false;
    const auto [topic, member] = SplitLine(change.substr(1));
    const auto found = rooms_.find(topic);
    if (found == rooms_.end()) continue;
    if (Room& room = found->second; room.listing) {
      room.listing->present[member] = change.front() == '+';
    } else {
      Set(topic, room, member, change.front() == '+');
    }
  }
  return true;
}

void PresenceFeed::Set(std::string_view topic, Room& room, std::string_view member, bool present) {
  if (present ? !room.members.emplace(member).second : room.members.erase(member) == 0) return;
  const std::string name = ToUtf8(SplitLine(member).second);
  present ? board_.Add(topic, name) : board_.Remove(topic, name);
}

}  // namespace hawser::redis
