#include "server/log/redis/topic_past.h"

#include <algorithm>

namespace hawser::redis {

TopicPast::TopicPast(std::string_view topic, Head head, uint64_t sent, const Retention& retention)
    : topic_(topic), head_(head), retention_(&retention), reached_(sent) {
  if (sent > 0) after_ = sent;
}

const std::shared_ptr<HistoryReader::Trail>& TopicPast::trail() {
  if (trail_ == nullptr) trail_ = std::make_shared<HistoryReader::Trail>(topic_);
  return trail_;
}

void TopicPast::TakeNewest(const KeptRun& newest, StoredRun& decoded) {
  if (reached_ > 0 || !decoded.Decode(newest)) return;
  events.emplace_back(Run::Encode(decoded.publications, newest.first(), decoded.sender, Time()));
  reached_ = newest.last.offset;
  complete_ = true;
}

HistoryReader::Bound TopicPast::Wanted(const Range& range) {
  if (after_) return {*after_};
  if (const auto* bound = std::get_if<HistoryReader::Bound>(&range.from)) return *bound;
  if (!end_ && head_.address <= range.until) end_ = head_.position.offset;
  // The newest comes first, since it may have cleared the topic.
  return end_ ? HistoryReader::Bound{*end_ - 1} : HistoryReader::Bound{.address = range.until};
}

bool TopicPast::Take(const HistoryReader::Page& page, const Range& range) {
  const auto* last = std::get_if<Last>(&range.from);
  if (last != nullptr && !after_ && !TakeEnd(page, *last)) return false;
  return TakeMessages(page, range);
}

bool TopicPast::TakeEnd(const HistoryReader::Page& page, Last last) {
  if (!end_) {
    end_ = page.after;
    complete_ = page.cut || page.after == 0;
    return false;
  }
  const auto newest =
      std::ranges::find(page.runs, *end_, [](const auto& run) { return run.last.offset; });
  StoredRun decoded;
  complete_ = newest == page.runs.end() ||
              (retention_->Of(topic()) > Duration() && decoded.Decode(*newest) &&
               retention_->IsClearedBy(decoded.publications.back()));
  after_ = *end_ - std::min<uint64_t>(last.count, *end_);
  return !complete_ && page.after <= *after_;
}

bool TopicPast::TakeMessages(const HistoryReader::Page& page, const Range& range) {
  // The last ones begin wherever history does.
  const bool owed = reached_ > 0 || !std::holds_alternative<Last>(range.from);
  const bool has_runs = !page.runs.empty() && page.runs.front().address <= range.until;
  const bool begins_elsewhere = !after_ && page.runs.empty() && !page.cut && page.epoch != 0;
  if (!has_runs && !begins_elsewhere) {
    complete_ = true;
    // Either the topic was forgotten, or history has moved past the whole range.
    if (page.epoch != head_.position.epoch || (page.cut && head_.address > range.until))
      return owed;
  }
  uint64_t after = std::max(after_.value_or(0), page.after);
  const auto add_gap = [&](uint64_t epoch) {
    events.emplace_back(events::Gap{topic(), Position{epoch, after}});
    reached_ = after;
  };
  if (page.cut && owed) add_gap(has_runs ? page.runs.front().last.epoch : page.epoch);
  StoredRun decoded;
  std::vector<Run> runs;
  for (const KeptRun& kept : page.runs) {
    complete_ |= kept.address > range.until;
    if (kept.address > range.until) break;
    if (kept.last.offset <= after) continue;
    runs.clear();
    if (decoded.Decode(kept)) decoded.AppendRuns(kept.first(), Time(), runs);
    for (const Run& run : runs) {
      if (run.last() > after) events.emplace_back(run.After(after));
    }
    reached_ = after = kept.last.offset;
    if (runs.empty()) add_gap(kept.last.epoch);
  }
  after_ = after;
  complete_ |= after >= head_.position.offset;
  return false;
}

}  // namespace hawser::redis
