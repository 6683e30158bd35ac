#include "server/hub/hub_past.h"

#include <algorithm>
#include <utility>

namespace hawser {
namespace {

// One page looks at no more topics than this, so that an I/O thread is never held for long.
constexpr size_t kTopicsPerPage = 4096;

bool WasClearedAt(const Topic& topic, uint64_t offset) {
  // The topic remembers only the last time.
  if (offset >= topic.cleared || offset <= topic.floor()) return offset == topic.cleared;
  bool empty = false;
  topic.RunAfter(offset - 1).ForEach([&](const Run::Message& message) {
    if (message.position.offset == offset) empty = message.data.empty() && !message.has_headers;
  });
  return empty;
}

}  // namespace

HubPast::HubPast(Hub& hub, Query query) : hub_(hub), query_(std::move(query)) {
  const uint32_t timeline = hub_.frontier().timeline();
  if (const Mark until = query_.until.front(); until.timeline == timeline) until_ = until.stamp;
  if (const auto* since = std::get_if<Since>(&query_.from)) {
    from_ = hub_.StampBefore(*since);
  } else if (const auto* last = std::get_if<Last>(&query_.from)) {
    from_ = *last;
  } else if (const Marks& from = std::get<Marks>(query_.from);
             !from.empty() && from.front().timeline == timeline) {
    from_ = uint64_t{from.front().stamp};
  } else {
    from_ = kAllThereIs;
    lost_ = true;
  }
}

void HubPast::Next(size_t room, Done done) {
  Page page;
  Pass::Place& place = query_.place;
  const uint64_t* after = std::get_if<uint64_t>(&from_);
  const bool empty = until_ <= (after == nullptr ? 0 : *after);
  const Time now = hub_.options_.now();
  for (size_t steps = kTopicsPerPage; !empty && place.part < Hub::kShards;
       place = {place.part + 1}) {
    Shard& shard = hub_.topics_.shard(place.part);
    const MutexLock lock(shard.mu);
    const std::string from = place.topic;
    const auto rest = shard.names.Scan(
        query_.pattern, from, steps, [&](Topic& topic) ABSL_NO_THREAD_SAFETY_ANALYSIS {
          if (after != nullptr && topic.history.head_stamp() <= *after) return true;
          shard.Expire(topic, now, hub_.options_.history_ttl);
          return ReadTopic(topic, room, page);
        });
    if (!rest) continue;
    if (*rest != place.topic) place = {place.part, *rest};
    page.rest = place;
    break;
  }
  // Only now, so that no topic can be freed unseen between this and the scan.
  page.lost |= lost_ || (!empty && after != nullptr &&
                         hub_.topics_.graves().NewestUnder(query_.pattern) > *after);
  done(std::move(page));
}

bool HubPast::ReadTopic(const Topic& topic, size_t& room, Page& page) {
  Pass::Place& place = query_.place;
  const auto [end, end_is_gone] = topic.BeginAfterStamp(until_);
  const uint64_t* stamp = std::get_if<uint64_t>(&from_);
  const uint64_t sent = topic.name == place.topic ? place.offset : 0;
  if (end_is_gone) {
    // History has moved past the whole pass, so no position can be given for the live messages.
    page.lost |= stamp != nullptr || sent > 0;
    return true;
  }
  if (stamp == nullptr && sent == 0 && WasClearedAt(topic, end)) return true;
  auto [after, gap] = sent > 0           ? topic.BeginAfter({topic.epoch, sent})
                      : stamp != nullptr ? topic.BeginAfterStamp(*stamp)
                                         : topic.BeginWith(std::get<Last>(from_), end);
  if (gap) page.entries.push_back({place.part, events::Gap{topic.name, topic.After(after)}});
  const bool begun = gap || sent > 0;
  const uint64_t start = after;
  while (after < end && room > 0) {
    Run run = topic.RunAfter(after);
    after = run.last();
    room -= std::min(room, run.bytes.size());
    page.entries.push_back({place.part, std::move(run)});
  }
  if (after >= end) return true;
  place = {place.part, topic.name, begun || after > start ? after : 0};
  return false;
}

}  // namespace hawser
