#include "server/log/redis/pattern_past.h"

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "proto/topic.h"

namespace hawser::redis {
namespace {

constexpr size_t kLongestList = 2048;
constexpr size_t kWidestWindow = 32768;

size_t BytesOf(const std::vector<Event>& events) {
  size_t bytes = 0;
  for (const Event& event : events) bytes += SizeOf(event).sent;
  return bytes;
}

}  // namespace

void PatternPast::Next(size_t room, PastReader::Done done) {
  room_ = room;
  done_ = std::move(done);
  Step();
}

void PatternPast::Step() {
  for (Pass::Place& place = query_.place; place.part < partitions_.size();
       place = {place.part + 1}) {
    if (!Collect()) return HandOver(/*over=*/false);
    if (const std::optional<TopicPast::Range> range = CurrentRange()) {
      if (seek_ && listed_.size() < window_) return List(*range);
      if (!listed_.empty()) return ReadWindow(*range);
    }
    listed_.clear();
    held_ = 0;
    seek_ = "";
    listed_before_ = false;
  }
  HandOver(/*over=*/true);
}

std::optional<TopicPast::Range> PatternPast::CurrentRange() {
  const size_t part = query_.place.part;
  // The part of a mark that a fork has left, if the log knows its timeline.
  const auto address_of = [&](const Marks& marks) -> std::optional<int64_t> {
    if (part >= marks.size()) return std::nullopt;
    const Mark mark = marks[part];
    const std::optional<uint64_t> batch =
        partitions_[part].link.tail().Shared({mark.timeline, mark.stamp / kRunsPerBatch});
    if (!batch) return std::nullopt;
    return std::min<int64_t>(mark.stamp, static_cast<int64_t>(LastAddressIn(*batch)));
  };
  const std::optional<int64_t> until = address_of(query_.until);
  TopicPast::Range range{.until = until.value_or(0)};
  if (const auto* since = std::get_if<Since>(&query_.from)) {
    range.from = BoundAt(*since);
  } else if (const auto* last = std::get_if<Last>(&query_.from)) {
    if (last->count == 0) return std::nullopt;
    range.from = *last;
  } else if (const Marks& marks = std::get<Marks>(query_.from);
             const std::optional<int64_t> from = address_of(marks)) {
    page_.lost |= std::cmp_less(*from, uint64_t{marks[part].stamp});
    if (*from >= range.until) return std::nullopt;
    range.from = HistoryReader::Bound{.address = *from};
  } else {
    page_.lost = true;
    range.from = PastReader::kAllThereIs;
  }
  return until ? std::optional(range) : std::nullopt;
}

bool PatternPast::Collect() {
  for (; !listed_.empty() && filled_ < room_; listed_.pop_front()) {
    TopicPast& topic = listed_.front();
    const size_t bytes = BytesOf(topic.events);
    held_ -= bytes;
    filled_ += bytes;
    for (Event& event : std::exchange(topic.events, {})) {
      page_.entries.push_back({query_.place.part, std::move(event)});
    }
    if (topic.reached() > 0) {
      query_.place.topic = topic.topic();
      query_.place.offset = topic.reached();
    }
    if (!topic.complete()) break;
  }
  return filled_ < room_;
}

void PatternPast::List(const TopicPast::Range& range) {
  const std::string_view prefix = LiteralPrefix(query_.pattern);
  NameReader::Request request{std::string(prefix),
                              std::string(std::max<std::string_view>(*seek_, prefix)), list_size_};
  const auto* bound = std::get_if<HistoryReader::Bound>(&range.from);
  if (!std::exchange(listed_before_, true) && bound != nullptr && bound->address > 0) {
    request.first_batch = (bound->address + 1) / kRunsPerBatch;
    request.last_batch = range.until / kRunsPerBatch;
  }
  const auto* last = std::get_if<Last>(&range.from);
  // With much in hand that waits for an earlier topic, they are left to the window.
  if (last != nullptr && last->count == 1 && held_ < room_) request.retained_bytes = room_;
  partitions_[query_.place.part].names.List(
      weak_from_this(), std::move(request),
      [this](const NameReader::Listing& listing) { OnListing(listing); });
}

void PatternPast::OnListing(const NameReader::Listing& listing) {
  const std::optional<TopicPast::Range> range = CurrentRange();
  const auto* bound = range ? std::get_if<HistoryReader::Bound>(&range->from) : nullptr;
  const auto may_be_wanted = [&](int64_t address, int64_t unix_milliseconds) {
    return bound == nullptr ||
           (address > bound->address && unix_milliseconds >= bound->unix_milliseconds);
  };
  page_.lost |= bound != nullptr &&
                may_be_wanted(listing.forgotten_address, listing.forgotten_unix_milliseconds);
  size_t looked_at = 0;
  StoredRun decoded;
  for (const auto& [name, head, retained] : listing.topics) {
    if (!seek_) break;
    if (name < *seek_) continue;
    ++looked_at;
    seek_ = NextCandidate(query_.pattern, name);
    if (Covers(query_.pattern, name) && head.position.offset > 0 &&
        may_be_wanted(head.address, 1000 * head.used_until + 999)) {
      TopicPast& topic = listed_.emplace_back(
          name, head, name == query_.place.topic ? query_.place.offset : 0, retention_);
      if (!retained || !range || retained->address > range->until) continue;
      topic.TakeNewest(*retained, decoded);
      held_ += BytesOf(topic.events);
    }
  }
  if (listing.complete) seek_.reset();
  // Where most of a list is skipped, shorter ones get there sooner.
  list_size_ = 8 * looked_at < listing.topics.size() ? kShortestList
                                                     : std::min(4 * list_size_, kLongestList);
  Step();
}

void PatternPast::ReadWindow(const TopicPast::Range& range) {
  std::vector<TopicPast*> topics;
  for (TopicPast& topic : listed_ | std::views::take(window_)) {
    if (!topic.complete() && topic.events.empty()) topics.push_back(&topic);
  }
  // Neighbours in the log are then fetched from it together.
  std::ranges::sort(topics, {}, &TopicPast::address);
  unanswered_ = topics.size();
  brought_ = 0;
  HistoryReader& history = partitions_[query_.place.part].topics.history();
  // This owns the trails, so it is still there when a page comes.
  for (TopicPast* topic : topics) {
    history.Read(
        topic->trail(), topic->Wanted(range),
        [this, topic](const HistoryReader::Page& page, Wakeups&) { OnPage(*topic, page); });
  }
}

void PatternPast::OnPage(TopicPast& topic, const HistoryReader::Page& page) {
  for (const KeptRun& run : page.runs) {
    brought_ += run.bytes.size() + run.count * (run.topic.size() + Run::kMostFraming / 2);
  }
  const std::optional<TopicPast::Range> range = CurrentRange();
  if (range && (held_ < 2 * WindowBytes() || &topic == &listed_.front())) {
    page_.lost |= topic.Take(page, *range);
    held_ += BytesOf(topic.events);
  } else {
    topic.Forget();
  }
  if (--unanswered_ > 0) return;
  const size_t asked = std::min(window_, listed_.size());
  window_ = std::clamp<size_t>(asked * WindowBytes() / (brought_ + 1), 1,
                               std::min(8 * window_, kWidestWindow));
  Step();
}

size_t PatternPast::WindowBytes() const {
  // A narrow window fetches each batch of the log many times over. A few replays can afford a wide
  // one.
  constexpr int64_t kFew = 4;
  return replays_.use_count() <= kFew + 1 ? 6 * room_ : room_;
}

void PatternPast::HandOver(bool over) {
  if (!over) page_.rest = query_.place;
  filled_ = 0;
  std::exchange(done_, nullptr)(std::exchange(page_, {}));
}

}  // namespace hawser::redis
