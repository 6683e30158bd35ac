#include "server/hub/mirror.h"

#include <ranges>
#include <vector>

#include "absl/cleanup/cleanup.h"

namespace hawser {
namespace {

// Goes on under another epoch, with no message lost.
void Fork(Topic& topic, uint64_t epoch) {
  if (topic.pin != nullptr) topic.pin->forks.push_back({topic.epoch, topic.history.head()});
  topic.epoch = epoch;
}

void StartBypass(Topic& topic) {
  if (topic.bypass() != nullptr) return;
  topic.pin->bypass = std::make_unique<Topic::Bypass>(topic.After(topic.history.head()));
}

void SetLineage(Topic& topic, const Lineage& lineage) {
  topic.epoch = lineage.epoch;
  if (topic.pin != nullptr) topic.pin->forks.assign(lineage.forks.begin(), lineage.forks.end());
}

}  // namespace

template <typename Use>
auto Mirror::With(const Ref& ref, const Use& use) {
  const absl::Cleanup trim = [this] { topics_.Trim(); };
  Shard& shard = ref.shard_ != nullptr ? *ref.shard_ : topics_.ShardOf(ref.name_);
  const MutexLock lock(shard.mu);
  Topic& topic = ref.topic_ != nullptr ? *ref.topic_ : shard.FindOrCreate(ref.name_);
  const absl::Cleanup account = [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS { shard.Account(topic); };
  return use(topic);
}

Mirror::Ref Mirror::Pin(std::string_view name) {
  Ref pinned;
  pinned.shard_ = &topics_.ShardOf(name);
  pinned.topic_ = With(Ref(name), [](Topic& topic) {
    topic.pin = std::make_unique<Topic::Pin>();
    return &topic;
  });
  return pinned;
}

void Mirror::Unpin(const Ref& ref) {
  With(ref, [this](Topic& topic) {
    topic.pin = nullptr;
    topic.last_used = now_();
  });
}

bool Mirror::Append(const Ref& ref, std::span<const Publication> publications,
                    std::string_view sender, Position first, Mark mark, Copy copy, Time now,
                    Wakeups& wakeups) {
  return With(ref, [&](Topic& topic) {
    topic.history.PrepareToAppend();
    const Position before{first.epoch, first.offset - 1};
    const bool fits = Align(topic, before, copy, wakeups);
    if (!fits && !mark.known()) return false;
    if (!fits) StartBypass(topic);
    if (topic.bypass() != nullptr && mark.known()) {
      MoveBypass(topic, before, wakeups);
      if (fits) topic.pin->bypass = nullptr;
    }
    Position next = first;
    for (std::span rest = publications; !rest.empty();) {
      Run run = Run::Encode(rest, next, sender, now);
      rest = rest.subspan(run.count);
      next.offset += run.count;
      if (rest.empty()) run.mark = mark;
      fits ? fan_out_.Append(topic, std::move(run), wakeups)
           : fan_out_.SendPast(topic, std::move(run), wakeups);
    }
    if (!fits) {
      topic.bypass()->last.offset = next.offset - 1;
    } else if (retention_.IsClearedBy(publications.back())) {
      topic.cleared = topic.history.head();
    }
    return fits;
  });
}

bool Mirror::Align(Topic& topic, Position before, Copy copy, Wakeups& wakeups) {
  // Only a topic that is catching up can have a fork ahead of it.
  const uint64_t head = topic.history.head();
  if (before == (copy == Copy::kInDoubt ? topic.After(head) : Position{topic.epoch, head})) {
    return true;
  }
  const bool continues = before.offset == head;
  if (copy == Copy::kLeftOver) {
    const bool renumbered = before.epoch != topic.epoch && head > 0 && !continues;
    SetLineage(topic, {before.epoch});
    Restart(topic, before.offset, renumbered, wakeups);
    return true;
  }
  if (copy == Copy::kInDoubt || !continues) return false;
  Fork(topic, before.epoch);
  return true;
}

void Mirror::Doubt(const Ref& ref) { With(ref, StartBypass); }

void Mirror::Trust(const Ref& ref, Wakeups& wakeups) {
  With(ref, [&](Topic& topic) {
    if (topic.bypass() != nullptr) MoveBypass(topic, topic.After(topic.history.head()), wakeups);
    topic.pin->bypass = nullptr;
  });
}

void Mirror::MoveBypass(Topic& topic, Position to, Wakeups& wakeups) {
  if (std::exchange(topic.bypass()->last, to).offset == to.offset) return;
  fan_out_.SendPast(topic, events::Gap{topic.name, to}, wakeups);
}

void Mirror::Skip(const Ref& ref, Position last, Wakeups& wakeups) {
  With(ref, [&](Topic& topic) {
    if (!topic.lineage().Shared(last)) SetLineage(topic, {last.epoch});
    Restart(topic, last.offset, true, wakeups);
  });
}

Mirror::Extent Mirror::ExtentOf(const Ref& ref) {
  return With(ref, [](const Topic& topic) {
    Extent extent{topic.epoch, topic.history.forgotten(), topic.history.head()};
    const auto& awaiting = topic.pin->awaiting;
    if (!awaiting.empty()) extent.recalled = topic.readers.at(*awaiting.begin());
    return extent;
  });
}

bool Mirror::HasEpoch(const Ref& ref, uint64_t epoch) {
  return With(ref, [&](const Topic& topic) { return topic.lineage().Shared({epoch}).has_value(); });
}

uint64_t Mirror::BeginningOf(const Ref& ref, const Start& start) {
  return With(ref, [&](const Topic& topic) { return topic.Resolve(start).after; });
}

Lease Mirror::NoteMoment(const Ref& ref, Since since, Topic::Beginning beginning) {
  const auto noted = With(ref, [&](Topic& topic) {
    return topic.pin->moments.emplace(since.unix_milliseconds(), beginning);
  });
  return MakeLease(
      [this, ref, noted] { With(ref, [&](Topic& topic) { topic.pin->moments.erase(noted); }); });
}

void Mirror::NoteCleared(const Ref& ref, uint64_t offset) {
  With(ref, [&](Topic& topic) { topic.cleared = std::max(topic.cleared, offset); });
}

bool Mirror::Adopt(const Ref& ref, const Lineage& lineage, uint64_t head, Copy copy,
                   Wakeups& wakeups) {
  return With(ref, [&](Topic& topic) {
    const uint64_t own = topic.history.head();
    const std::optional<uint64_t> shared = lineage.Shared(topic.lineage(), own);
    SetLineage(topic, lineage);
    const bool intact =
        copy == Copy::kLeftOver
            ? shared == own && own == head
            // The log forgets a topic that has no message, and nobody misses it.
            : (shared == own && own <= head) || (copy == Copy::kInStep && own + head == 0);
    if (intact) return true;
    const bool owed = copy != Copy::kLeftOver;
    Restart(topic, owed ? std::min(shared.value_or(0), head) : head, owed, wakeups);
    return false;
  });
}

void Mirror::Restart(Topic& topic, uint64_t head, bool is_gap, Wakeups& wakeups) {
  topic.history.Restart(head);
  topic.cleared = 0;
  if (topic.pin != nullptr) {
    topic.pin->floor = 0;
    topic.pin->awaiting.clear();
  }
  for (auto& [outbox, cursor] : topic.readers) {
    cursor = Topic::kLive;
    if (!topic.Bypasses(outbox)) fan_out_.SendGap(topic, head, *outbox, wakeups);
  }
  if (!is_gap || topic.bypass() != nullptr) return;
  for (Outbox* outbox : patterns_.Matching(topic)) {
    if (!topic.readers.contains(outbox)) fan_out_.SendGap(topic, head, *outbox, wakeups);
  }
}

void Mirror::Recall(Topic& topic, Outbox& outbox) {
  if (topic.pin->awaiting.insert(&outbox).second) on_recall_(topic.name);
}

void Mirror::Supply(const Ref& ref, std::span<const Run> runs, uint64_t floor, Wakeups& wakeups) {
  With(ref, [&](Topic& topic) {
    topic.pin->floor = std::max(topic.pin->floor, floor);
    auto& awaiting = topic.pin->awaiting;
    for (auto next = awaiting.begin(); next != awaiting.end();) {
      const auto reader = next++;
      if (!Serve(topic, **reader, runs, wakeups)) continue;
      (*reader)->Wake(wakeups);
      awaiting.erase(reader);
    }
    Shrink(awaiting);
    for (const Run& run : std::views::reverse(runs)) {
      if (run.last() == topic.history.forgotten()) topic.history.Prepend(run);
    }
  });
}

bool Mirror::Serve(Topic& topic, Outbox& outbox, std::span<const Run> runs, Wakeups& wakeups) {
  uint64_t& cursor = topic.readers.at(&outbox);
  if (cursor < topic.floor() || cursor >= topic.history.forgotten()) return true;
  if (runs.empty() || cursor + 1 < runs.front().first || cursor >= runs.back().last()) return false;
  // An outbox without room recalls them again once it has been written.
  if (outbox.room(Outbox::kFrameSize) == 0) return true;
  for (const Run& run : runs) {
    if (run.last() <= cursor || run.last() > topic.history.head()) continue;
    Run rest = run.After(cursor).Replayed(now_());
    cursor = rest.last();
    outbox.Push(std::make_shared<Parcel>(std::move(rest), backlog_, Parcel::kRecalled), wakeups);
  }
  return true;
}

void Mirror::ReportGap(std::string_view pattern, Wakeups& wakeups) {
  patterns_.ForEachWith(pattern,
                        [&](Outbox* outbox) { fan_out_.SendGap(pattern, *outbox, wakeups); });
}

}  // namespace hawser
