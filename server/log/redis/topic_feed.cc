#include "server/log/redis/topic_feed.h"

#include <algorithm>

namespace hawser::redis {
namespace {

using Copy = Mirror::Copy;

constexpr size_t kLooksPerScript = 1024;
// A topic can be published to faster than its history can be read. Once catching up has fallen this
// far behind, it goes on with the newest run, after a Gap.
constexpr size_t kMostDropped = 32 * kMiB;

}  // namespace

Lease TopicFeed::Feed(const std::string& topic, const Start& start,
                      absl::AnyInvocable<void()> ready) {
  auto found = watches_.find(topic);
  if (found == watches_.end()) {
    const auto created = std::make_shared<Watch>();
    created->topic = topic;
    created->place = renewals_.insert(renewals_.end(), created.get());
    found = watches_.emplace(created->topic, created).first;
    created->pinned = mirror_.Pin(topic);
  }
  const std::shared_ptr<Watch> watch = found->second;
  ++watch->leases;
  const auto moment = std::holds_alternative<Since>(start) ? std::make_shared<Lease>() : nullptr;
  watch->waiters[++last_waiter_] = {start, std::move(ready), nullptr, moment};
  WantLook(*watch);
  return MakeLease([this, watch, moment, waiter = last_waiter_] {
    if (moment != nullptr) moment->reset();
    watch->waiters.erase(waiter);
    if (--watch->leases == 0) Advance(*watch);
  });
}

void TopicFeed::Recall(std::string_view topic) {
  const auto found = watches_.find(topic);
  if (found != watches_.end()) Advance(*std::shared_ptr(found->second));
}

bool TopicFeed::OnMessages(const Batch& batch, bool has_patterns, Wakeups& wakeups) {
  std::vector<std::shared_ptr<Watch>> changed;
  bool whole = true;
  {
    const ReaderLock delivering(mirror_.frontier().gate());
    if (!watches_.empty() || has_patterns) whole = Deliver(batch, has_patterns, changed, wakeups);
    if (whole) mirror_.frontier().Settle(link_.MarkAt(LastAddressIn(batch.number)));
  }
  // Only now, since this may end a watch, and call its waiters.
  for (const std::shared_ptr<Watch>& watch : changed) {
    if (watches_.contains(watch->topic)) Advance(*watch);
  }
  return whole;
}

bool TopicFeed::Deliver(const Batch& batch, bool has_patterns,
                        std::vector<std::shared_ptr<Watch>>& changed, Wakeups& wakeups) {
  // With many topics, a run costs mostly waits for memory. In two passes, those overlap.
  wanted_runs_.clear();
  const bool whole = batch.ForEachRun([&](const PlacedRun& run) {
    if (const auto found = watches_.find(run.topic); found != watches_.end()) {
      wanted_runs_.emplace_back(run, found->second.get());
    } else if (has_patterns && mirror_.AnyPatternMatches(run.topic)) {
      wanted_runs_.emplace_back(run, nullptr);
    }
  });
  constexpr size_t kLookAhead = 3;
  const Time now = Clock::now();
  for (size_t i = 0; i < wanted_runs_.size(); ++i) {
    if (i + kLookAhead < wanted_runs_.size() && wanted_runs_[i + kLookAhead].second != nullptr) {
      wanted_runs_[i + kLookAhead].second->pinned.Anticipate();
    }
    const auto& [run, watch] = wanted_runs_[i];
    if (OnRun(run, watch, batch.number, now, wakeups)) changed.push_back(watch->shared_from_this());
  }
  return whole;
}

bool TopicFeed::OnRun(const PlacedRun& run, Watch* watch, uint64_t batch, Time now,
                      Wakeups& wakeups) {
  const Mirror::Ref topic = watch == nullptr ? Mirror::Ref(run.topic) : watch->pinned;
  const Copy copy = watch == nullptr ? Copy::kLeftOver : watch->copy;
  const bool whole = decoded_.Decode(run);
  if (whole && copy == Copy::kInDoubt && watch->held != nullptr &&
      watch->held->dropped_bytes() > kMostDropped) {
    mirror_.Skip(topic, {run.last.epoch, run.last.offset - run.count}, wakeups);
    ForgetTrail(*watch);
  }
  if (!whole && copy == Copy::kLeftOver) mirror_.Skip(topic, run.last, wakeups);
  const bool in_step =
      whole ? mirror_.Append(topic, decoded_.publications, decoded_.sender, run.first(),
                             link_.MarkAt(run.address), copy, now, wakeups)
            : copy == Copy::kLeftOver;
  if (watch == nullptr) return false;
  (in_step ? watch->appended_in : watch->misfit_in) = batch;
  SetInStep(*watch, in_step, wakeups);
  if (in_step) return copy != Copy::kInStep;
  if (watch->held == nullptr) watch->held = std::make_unique<HeldRuns>(room_to_hold_);
  whole ? watch->held->Add(run) : watch->held->Drop(0);
  return true;
}

bool TopicFeed::AppendHeld(Watch& watch, Wakeups& wakeups) {
  bool appended = false;
  for (; watch.held != nullptr && !watch.held->empty(); watch.held->Pop()) {
    const PlacedRun run = watch.held->Oldest(watch.topic);
    appended = decoded_.Decode(run) &&
               mirror_.Append(watch.pinned, decoded_.publications, decoded_.sender, run.first(),
                              Mark(), Copy::kInDoubt, Clock::now(), wakeups);
    // Unless history has brought it already, there is still a hole before it.
    if (!appended && run.last.offset > mirror_.ExtentOf(watch.pinned).head) return false;
  }
  if (appended) watch.appended_in = watch.misfit_in;
  return appended;
}

void TopicFeed::SetInStep(Watch& watch, bool in_step, Wakeups& wakeups) {
  const bool was_in_doubt =
      std::exchange(watch.copy, in_step ? Copy::kInStep : Copy::kInDoubt) == Copy::kInDoubt;
  if (in_step && was_in_doubt) mirror_.Trust(watch.pinned, wakeups);
  if (!in_step && !was_in_doubt) mirror_.Doubt(watch.pinned);
  if (in_step) watch.held = nullptr;
}

void TopicFeed::OnLoss(Wakeups& wakeups) {
  for (const auto& [topic, watch] : watches_) {
    if (watch->copy == Copy::kInStep) SetInStep(*watch, false, wakeups);
    watch->newest = watch->appended_in = watch->misfit_in = 0;
    if (watch->held != nullptr) watch->held->Drop(0);
    ForgetTrail(*watch);
    WantLook(*watch);
  }
}

void TopicFeed::WantLook(Watch& watch) {
  if (std::exchange(watch.look, Watch::Look::kWanted) == Watch::Look::kWanted) return;
  wanted_.splice(wanted_.end(), renewals_, watch.place);
}

void TopicFeed::Work(Time now) {
  history_.Work();
  if (looking_) return;
  // Renewals are gathered for a second, and give way to all else.
  if (now - renewing_up_to_ >= std::chrono::seconds(1)) renewing_up_to_ = now;
  std::vector<std::weak_ptr<Watch>> watches;
  Link::Command topics;
  while (topics.size() < kLooksPerScript) {
    Watch::List& from = wanted_.empty() ? renewals_ : wanted_;
    if (from.empty() || (wanted_.empty() && from.front()->renewal > renewing_up_to_)) break;
    Watch& watch = *from.front();
    watch.look = Watch::Look::kSent;
    watch.renewal = now + lifetime_ / 3;
    renewals_.splice(renewals_.end(), from, watch.place);
    watches.push_back(watch.weak_from_this());
    topics.push_back(watch.topic);
  }
  if (topics.empty()) return;
  looking_ = true;
  link_.RunInOrder(Script::kLook, topics,
                   [this, watches = std::move(watches), last_waiter = last_waiter_](
                       const Answer& answer, Wakeups* wakeups) {
                     looking_ = false;
                     for (size_t i = 0; i < watches.size(); ++i) {
                       const std::shared_ptr<Watch> watch = watches[i].lock();
                       if (watch == nullptr) continue;
                       wakeups == nullptr ? WantLook(*watch)
                                          : OnLook(*watch, answer.result[i].text(), answer.batch,
                                                   last_waiter, *wakeups);
                     }
                   });
}

void TopicFeed::OnLook(Watch& watch, std::string_view head, uint64_t batch, uint64_t last_waiter,
                       Wakeups& wakeups) {
  if (watch.look == Watch::Look::kSent) watch.look = Watch::Look::kNone;
  Unpacker fields(head);
  Position newest = Head::Take(fields).position;
  const std::vector<Position> forks = TakeForks(fields);
  // The log may have been read past the answer, and the hub then knows better.
  if (watch.appended_in > batch) {
    const Mirror::Extent extent = mirror_.ExtentOf(watch.pinned);
    if (extent.epoch != newest.epoch) return WantLook(watch);
    newest.offset = extent.head;
  }
  if (!mirror_.Adopt(watch.pinned, {newest.epoch, forks}, newest.offset, watch.copy, wakeups)) {
    ForgetTrail(watch);
  }
  const bool in_step = mirror_.ExtentOf(watch.pinned).head == newest.offset &&
                       watch.misfit_in <= std::max(batch, watch.appended_in);
  SetInStep(watch, in_step || AppendHeld(watch, wakeups), wakeups);
  watch.newest = newest.offset;
  watch.looked_for = last_waiter;
  Advance(watch);
}

void TopicFeed::OnPage(Watch& watch, const HistoryReader::Page& page, Wakeups& wakeups) {
  watch.reading = false;
  if (!mirror_.HasEpoch(watch.pinned, page.epoch)) {
    ForgetTrail(watch);
    return WantLook(watch);
  }
  if (watch.copy == Copy::kInDoubt) CatchUp(watch, page, wakeups);
  Supply(watch, page, wakeups);
  Advance(watch, page.after);
}

void TopicFeed::CatchUp(Watch& watch, const HistoryReader::Page& page, Wakeups& wakeups) {
  ++catch_ups_;
  const auto head = [&] { return mirror_.ExtentOf(watch.pinned).head; };
  const uint64_t before = head();
  if (before < watch.trail->floor)
    mirror_.Skip(watch.pinned, {page.epoch, watch.trail->floor}, wakeups);
  for (const KeptRun& run : page.runs) {
    if (run.first().offset != head() + 1) continue;
    if (!decoded_.Decode(run) ||
        !mirror_.Append(watch.pinned, decoded_.publications, decoded_.sender, run.first(), Mark(),
                        Copy::kInDoubt, Clock::now(), wakeups)) {
      mirror_.Skip(watch.pinned, {page.epoch, run.last.offset}, wakeups);
    }
  }
  // The head that was looked at is out of date, or this page was for somebody else.
  if (head() == before) watch.newest = 0;
  SetInStep(watch, AppendHeld(watch, wakeups), wakeups);
}

void TopicFeed::Supply(Watch& watch, const HistoryReader::Page& page, Wakeups& wakeups) {
  const Time now = Clock::now();
  std::vector<Run> runs;
  for (const KeptRun& kept : page.runs) {
    if (!decoded_.Decode(kept)) {
      watch.trail->floor = std::max(watch.trail->floor, kept.last.offset);
      runs.clear();
      continue;
    }
    const Time published =
        now - std::chrono::milliseconds(page.unix_milliseconds - kept.unix_milliseconds);
    decoded_.AppendRuns(kept.first(), published, runs);
    if (mirror_.retention().IsClearedBy(decoded_.publications.back())) {
      mirror_.NoteCleared(watch.pinned, kept.last.offset);
    }
  }
  mirror_.Supply(watch.pinned, runs, watch.trail->floor, wakeups);
}

void TopicFeed::ForgetTrail(Watch& watch) {
  watch.trail = nullptr;
  watch.reading = false;
}

void TopicFeed::Advance(Watch& watch, uint64_t reached) {
  // Only the bypass knows how far the patterns have come.
  if (watch.leases == 0 &&
      !(watch.copy == Copy::kInDoubt && mirror_.AnyPatternMatches(watch.topic))) {
    (watch.look == Watch::Look::kWanted ? wanted_ : renewals_).erase(watch.place);
    mirror_.Unpin(watch.pinned);
    watches_.erase(watch.topic);
    Shrink(watches_);
    return;
  }
  const Mirror::Extent extent = mirror_.ExtentOf(watch.pinned);
  std::optional<uint64_t> after;
  if (watch.copy == Copy::kInStep) {
    after = ServeWaiters(watch, std::min(reached, extent.forgotten));
    if (!after) after = extent.recalled;
  } else if (extent.head < watch.newest) {
    after = extent.head;
  } else if (watch.look == Watch::Look::kNone) {
    WantLook(watch);
  }
  if (!after || std::exchange(watch.reading, true)) return;
  if (watch.trail == nullptr) {
    watch.trail = std::make_shared<HistoryReader::Trail>(HistoryReader::Trail{watch.topic});
  }
  history_.Read(
      watch.trail, {*after},
      [this, weak = watch.weak_from_this()](const HistoryReader::Page& page, Wakeups& wakeups) {
        if (const auto alive = weak.lock()) OnPage(*alive, page, wakeups);
      });
}

std::optional<uint64_t> TopicFeed::ServeWaiters(Watch& watch, uint64_t reached) {
  std::optional<uint64_t> needed;
  for (auto next = watch.waiters.begin();
       next != watch.waiters.end() && next->first <= watch.looked_for;) {
    if (!Locate(watch, next->second)) {
      ++next;
      continue;
    }
    const uint64_t after = mirror_.BeginningOf(watch.pinned, next->second.start);
    if (after < reached) {
      needed = std::min(after, needed.value_or(after));
      ++next;
    } else {
      next->second.ready();
      next = watch.waiters.erase(next);
    }
  }
  return needed;
}

bool TopicFeed::Locate(Watch& watch, Waiter& waiter) {
  if (waiter.moment == nullptr || waiter.moment->use_count() > 0) return true;
  if (waiter.search != nullptr) return false;
  const Since since = std::get<Since>(waiter.start);
  waiter.search = std::make_shared<HistoryReader::Trail>(HistoryReader::Trail{watch.topic});
  // The waiter owns the trail, so it and its watch are still there.
  history_.Read(waiter.search, BoundAt(since),
                [this, &watch, &waiter, since](const HistoryReader::Page& page, Wakeups&) {
                  *waiter.moment = mirror_.NoteMoment(watch.pinned, since, {page.after, page.cut});
                  Advance(*watch.shared_from_this());
                });
  return false;
}

}  // namespace hawser::redis
