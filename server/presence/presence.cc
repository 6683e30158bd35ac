#include "server/presence/presence.h"

#include <algorithm>
#include <vector>

namespace hawser {
namespace {

// A write takes about a fifth of this, so one topic's rounds take at most a fifth of a core.
constexpr Duration kPausePerWatcher = std::chrono::microseconds(120);
constexpr Duration kShortestPause = std::chrono::milliseconds(10);
constexpr size_t kNamesPerEvent = 1000;

// Spreads a change over as many events as it takes: none if there is nothing to say.
std::vector<std::shared_ptr<const Parcel>> Pack(events::PresenceChange all, Backlog& backlog) {
  const size_t total = all.joined.size() + all.left.size();
  std::vector<std::shared_ptr<const Parcel>> parcels;
  for (size_t next = 0; next < total || (parcels.empty() && all.snapshot);) {
    events::PresenceChange part{.topic = all.topic, .snapshot = all.snapshot && next == 0};
    for (const size_t end = std::min(total, next + kNamesPerEvent); next < end; ++next) {
      if (next < all.joined.size()) {
        part.joined.push_back(std::move(all.joined[next]));
      } else {
        part.left.push_back(std::move(all.left[next - all.joined.size()]));
      }
    }
    part.more = next < total;
    parcels.push_back(std::make_shared<Parcel>(std::move(part), backlog));
  }
  return parcels;
}

}  // namespace

void PresenceBoard::Count(std::string_view topic, std::string_view member, int change) {
  Update(topic, [&](Room& room) {
    int& count = room.members[member];
    if (!room.watchers.empty()) room.was_member.try_emplace(member, count > 0);
    if ((count += change) == 0) room.members.erase(member);
  });
}

Lease PresenceBoard::Watch(std::string_view topic, Outbox& outbox) {
  Update(topic, [&](Room& room) {
    ++room.watchers[&outbox];
    room.newcomers.insert(&outbox);
  });
  return MakeLease([this, name = std::string(topic), &outbox] {
    Update(name, [&](Room& room) {
      if (--room.watchers[&outbox] > 0) return;
      room.watchers.erase(&outbox);
      room.newcomers.erase(&outbox);
    });
  });
}

Lease PresenceBoard::Withhold(std::string_view topic) {
  Update(topic, [](Room& room) { ++room.withheld; });
  return MakeLease(
      [this, name = std::string(topic)] { Update(name, [](Room& room) { --room.withheld; }); });
}

void PresenceBoard::Update(std::string_view topic, absl::FunctionRef<void(Room&)> change) {
  const MutexLock lock(mu_);
  Room& room = rooms_[topic];
  change(room);
  if (room.scheduled || room.withheld > 0) return;
  if (room.watchers.empty() && room.members.empty()) {
    rooms_.erase(topic);
  } else if (!room.was_member.empty() || !room.newcomers.empty()) {
    room.scheduled = true;
    timers_.At(room.next_round, [this, name = std::string(topic)] {
      Wakeups wakeups;
      Update(name, [&](Room& due) ABSL_NO_THREAD_SAFETY_ANALYSIS {
        due.scheduled = false;
        if (due.withheld == 0) Tell(name, due, wakeups);
      });
    });
  }
}

void PresenceBoard::Tell(std::string_view topic, Room& room, Wakeups& wakeups) {
  events::PresenceChange changes{.topic = std::string(topic)};
  for (const auto& [member, was] : room.was_member) {
    if (room.members.contains(member) != was)
      (was ? changes.left : changes.joined).push_back(member);
  }
  events::PresenceChange snapshot{.topic = std::string(topic), .snapshot = !room.newcomers.empty()};
  if (snapshot.snapshot) {
    for (const auto& [member, count] : room.members) snapshot.joined.push_back(member);
  }
  const auto for_regulars = Pack(std::move(changes), backlog_);
  const auto for_newcomers = Pack(std::move(snapshot), backlog_);
  for (const auto& [outbox, count] : room.watchers) {
    for (const auto& parcel : room.newcomers.contains(outbox) ? for_newcomers : for_regulars) {
      outbox->Push(parcel, wakeups);
    }
  }
  room.was_member.clear();
  room.newcomers.clear();
  room.next_round =
      Clock::now() + std::max(kShortestPause, kPausePerWatcher * std::ssize(room.watchers));
}

}  // namespace hawser
