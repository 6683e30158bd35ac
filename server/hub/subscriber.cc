#include "server/hub/subscriber.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/status.h"
#include "base/text.h"
#include "proto/topic.h"

namespace hawser {

absl::Status Subscriber::Add(Holdings& holdings, std::string_view topic, const Start& start,
                             Confirm confirm) {
  Wakeups wakeups;
  const auto send_confirmation = [&](std::optional<Position> from, uint64_t head) {
    if (std::optional<Event> event = confirm(from, head)) outbox_.Send(*std::move(event), wakeups);
  };
  const MutexLock lock(mu_);
  if (closed_) {
    send_confirmation(std::nullopt, 0);
    return absl::OkStatus();
  }
  if (HasWildcard(topic)) {
    hub_.AddPattern(topic, outbox_, [&] { send_confirmation(std::nullopt, 0); });
    if (!holders_.contains(topic)) ++patterns_;
  } else {
    using enum Hub::HasPatterns;
    const auto has_patterns = !resumable_.empty() ? kResumable : patterns_ > 0 ? kSome : kNone;
    const absl::StatusOr<bool> replaying =
        hub_.AddReader(topic, outbox_, has_patterns, start, send_confirmation, wakeups);
    hub_.Trim();
    HAWSER_RETURN_IF_ERROR(replaying.status());
    if (*replaying && replays_.emplace(topic).second) {
      ReplaysChanged();
      outbox_.Wake(wakeups);
    }
  }
  Hold(holdings, topic);
  return absl::OkStatus();
}

absl::Status Subscriber::AddResumable(Holdings& holdings, std::string_view pattern,
                                      const Start& start, MakeReplay make) {
  Wakeups wakeups;
  const MutexLock lock(mu_);
  if (closed_) return absl::OkStatus();
  const bool resumes = std::holds_alternative<Cursor>(start);
  events::Interlude interlude;
  if (!std::holds_alternative<FromNow>(start)) {
    // When overlapping patterns resume, the first one's replay serves the later ones too.
    const auto other =
        resumes ? holders_.find(pattern) : std::ranges::find_if(holders_, [&](const auto& held) {
          return Covers(held.first, pattern);
        });
    if (other != holders_.end()) {
      return Error(Code::kFailedPrecondition,
                   "{} already flows on this connection through {}, so it cannot be rewound",
                   Quoted(pattern), Quoted(other->first));
    }
    interlude.changes = TakeChanges();
  }
  hub_.frontier_.Pause([&](const Marks& until) {
    hub_.patterns_.KeepInOrder(outbox_, true);
    hub_.AddPattern(pattern, outbox_, [] {});
    interlude.replay = make(until);
    outbox_.Send(std::move(interlude), wakeups);
  });
  if (resumes) hub_.resumes_.Add();
  if (!holders_.contains(pattern)) ++patterns_;
  resumable_.emplace(pattern);
  Hold(holdings, pattern);
  return absl::OkStatus();
}

void Subscriber::Hold(Holdings& holdings, std::string_view topic) {
  if (!holdings.emplace(topic).second) return;
  Holders& holders = holders_[topic];
  if (holders.empty()) NoteChange(topic, true);
  holders.emplace_back(&holdings, nullptr);
  Count(1);
}

void Subscriber::NoteChange(std::string_view topic, bool held) {
  if (changes_ != nullptr && changes_->erase(topic) == 0) changes_->emplace(topic, held);
}

std::vector<std::pair<std::string, bool>> Subscriber::TakeChanges() {
  std::vector<std::pair<std::string, bool>> changes;
  if (changes_ == nullptr) {
    for (const auto& [topic, holders] : holders_) changes.emplace_back(topic, true);
  } else {
    changes.assign(changes_->begin(), changes_->end());
  }
  changes_ = std::make_unique<StringMap<bool>>();
  return changes;
}

void Subscriber::RemovePatterns(std::span<const std::string_view> patterns, Wakeups& wakeups) {
  const bool had_cursors = !resumable_.empty();
  for (const std::string_view pattern : patterns) resumable_.erase(pattern);
  Shrink(resumable_);
  if (!had_cursors || !resumable_.empty()) return hub_.RemovePatterns(patterns, outbox_);
  const auto end_cursors = [&](const Marks& /*settled*/) {
    hub_.RemovePatterns(patterns, outbox_);
    hub_.patterns_.KeepInOrder(outbox_, false);
    outbox_.Send(events::Interlude(), wakeups);
  };
  // In mid-delivery, a later run could get into the outbox where an earlier one has not, and the
  // last cursor would pass over that. Nothing gets into one that is cut.
  outbox_.state().cut ? end_cursors({}) : hub_.frontier_.Pause(end_cursors);
}

void Subscriber::Attach(const Holdings& holdings, std::string_view topic, Lease lease) {
  const MutexLock lock(mu_);
  if (!closed_) Find(holders_.at(topic), holdings)->second.swap(lease);
}

bool Subscriber::Remove(Holdings& holdings, std::string_view topic) {
  if (holdings.erase(topic) == 0) return false;
  Shrink(holdings);
  Wakeups wakeups;
  const MutexLock lock(mu_);
  if (closed_) return true;
  Count(-1);
  const auto held = holders_.find(topic);
  auto* const holder = Find(held->second, holdings);
  const Lease lease = std::move(holder->second);  // It outlives the hub's part.
  held->second.erase(holder);
  if (!held->second.empty()) return true;
  holders_.erase(held);
  Shrink(holders_);
  NoteChange(topic, false);
  if (HasWildcard(topic)) {
    --patterns_;
    RemovePatterns({&topic, 1}, wakeups);
  } else {
    hub_.RemoveReader(topic, outbox_, wakeups);
    hub_.Trim();
    if (replays_.erase(std::string(topic)) > 0) ReplaysChanged();
  }
  return true;
}

bool Subscriber::AnyOf(const Holdings& holdings,
                       absl::FunctionRef<bool(std::string_view topic)> test) {
  const MutexLock lock(mu_);
  for (auto& [topic, holders] : holders_) {
    if (Find(holders, holdings) != holders.end() && test(topic)) return true;
  }
  return false;
}

void Subscriber::Replay(size_t frame_size) {
  if (!replaying_) return;
  Wakeups wakeups;
  const MutexLock lock(mu_);
  for (size_t room = outbox_.room(frame_size); room > 0 && !replays_.empty();) {
    auto next = replays_.upper_bound(last_replayed_);
    if (next == replays_.end()) next = replays_.begin();
    last_replayed_ = *next;
    if (!hub_.Replay(*next, outbox_, room, wakeups)) replays_.erase(next);
  }
  ReplaysChanged();
}

void Subscriber::AfterReplays(absl::AnyInvocable<void()> done) {
  const MutexLock lock(mu_);
  after_replays_ = std::move(done);
  ReplaysChanged();
}

void Subscriber::Close() {
  Wakeups wakeups;
  const MutexLock lock(mu_);
  if (std::exchange(closed_, true)) return;
  std::vector<std::string_view> patterns;
  for (const auto& [topic, holders] : holders_) {
    if (HasWildcard(topic)) patterns.push_back(topic);
  }
  RemovePatterns(patterns, wakeups);
  for (const auto& [topic, holders] : holders_) {
    if (!HasWildcard(topic)) hub_.RemoveReader(topic, outbox_, wakeups);
  }
  hub_.Trim();
  holders_ = {};
  Count(-count());
  replays_.clear();
  ReplaysChanged();
}

Subscriber::Holders::iterator Subscriber::Find(Holders& holders, const Holdings& holdings) {
  return std::find_if(holders.begin(), holders.end(),
                      [&](const auto& holder) { return holder.first == &holdings; });
}

void Subscriber::Count(int64_t change) {
  count_.Add(change);
  hub_.subscriptions_.Add(change);
}

void Subscriber::ReplaysChanged() {
  replaying_ = !replays_.empty();
  if (replays_.empty() && after_replays_ != nullptr) std::exchange(after_replays_, nullptr)();
}

}  // namespace hawser
