#include "server/replay/pattern_replay.h"

#include <algorithm>
#include <utility>

namespace hawser {
namespace {

// What a replay fetches at once while unsent messages take much of their budget.
constexpr size_t kFrugalPage = 32 * kKiB;

}  // namespace

absl::StatusOr<Bookmark> PatternReplay::BookmarkOf(const Start& start) {
  if (const auto* cursor = std::get_if<Cursor>(&start)) return Bookmark::Parse(*cursor);
  if (const auto* last = std::get_if<Last>(&start)) return Bookmark{.pass = Pass{*last}};
  if (const auto* since = std::get_if<Since>(&start)) return Bookmark{.pass = Pass{*since}};
  return Bookmark();
}

PatternReplay::PatternReplay(const Parts& parts, std::string pattern, Bookmark start, Marks until,
                             std::optional<Event> reply)
    : parts_(parts),
      pattern_(std::move(pattern)),
      until_(std::move(until)),
      reply_(std::move(reply)),
      sent_(std::move(start)) {
  if (sent_.until.empty()) sent_.until = until_;
  if (!sent_.pass) EndPass();
}

void PatternReplay::Confirm(Parcels& frame) {
  if (reply_) Add(frame, *std::exchange(reply_, std::nullopt));
}

bool PatternReplay::Fill(Parcels& frame, size_t frame_size, const Flows& flows, Time now) {
  const size_t before = frame.size();
  Confirm(frame);
  if (sent_.pass && !page_) {
    Ask(frame_size, now);
    const MutexLock lock(letterbox_->mu);
    page_.swap(letterbox_->page);
  }
  if (page_ && Drain(frame, frame_size, flows)) {
    letterbox_ = nullptr;
    if (page_->rest) {
      sent_.pass->place = *std::move(page_->rest);
    } else {
      EndPass();
    }
    page_.reset();
    if (sent_.pass) Ask(frame_size, now);  // The log reads on while the socket writes.
  }
  if (!sent_.pass) {
    Add(frame, events::CaughtUp{pattern_});
    return true;
  }
  if (std::exchange(must_send_cursor_, false) || frame.size() > before) {
    Add(frame, events::Cursor{pattern_, sent_.Encode().value});
  }
  return false;
}

void PatternReplay::Ask(size_t frame_size, Time now) {
  if (letterbox_ != nullptr) return;
  if (reader_ == nullptr) {
    reader_ = parts_.log.ReadPast({pattern_, sent_.pass->from, sent_.until, sent_.pass->place});
  }
  letterbox_ = std::make_shared<Letterbox>();
  // A lone broker's runs are history's own bytes.
  const Parcel::Cost cost = parts_.log.immediate() ? Parcel::kFree : Parcel::kRecalled;
  reader_->Next(parts_.backlog.ample() ? frame_size : std::min(frame_size, kFrugalPage),
                [letterbox = letterbox_, outbox = parts_.outbox.weak_from_this(),
                 &backlog = parts_.backlog, cost, now](PastReader::Page read) {
                  Page page{.lost = read.lost, .rest = std::move(read.rest)};
                  for (auto& [part, event] : read.entries) {
                    if (auto* run = std::get_if<Run>(&event)) *run = std::move(*run).Replayed(now);
                    page.parcels.emplace_back(
                        part, std::make_shared<Parcel>(std::move(event), backlog, cost));
                  }
                  {
                    const MutexLock lock(letterbox->mu);
                    letterbox->page = std::move(page);
                  }
                  Wakeups wakeups;
                  if (const auto alive = outbox.lock()) alive->Wake(wakeups);
                });
}

bool PatternReplay::Drain(Parcels& frame, size_t frame_size, const Flows& flows) {
  size_t room = frame_size;
  for (const auto& parcel : frame) room -= std::min(room, parcel->size());
  Pass& pass = *sent_.pass;
  if (page_->lost && !std::exchange(pass.gap_sent, true)) {
    parts_.hub.CountGap();
    Add(frame, events::Gap{pattern_});
  }
  std::string last_topic;
  bool flowing = false;
  for (auto& parcels = page_->parcels; !parcels.empty(); parcels.pop_front()) {
    auto& [part, parcel] = parcels.front();
    const std::string_view topic = parcel->topic();
    if (topic != last_topic) {
      last_topic = topic;
      flowing = flows.Has(topic);
    }
    if (flowing) continue;
    if (parcel->size() > room && !frame.empty()) return false;
    room -= std::min(room, parcel->size());
    pass.place.part = part;
    pass.place.topic = topic;
    if (const Run* run = parcel->run()) {
      pass.place.offset = run->last();
    } else {
      pass.place.offset = std::get<events::Gap>(*parcel->other_event()).position->offset;
      parts_.hub.CountGap();
    }
    frame.push_back(std::move(parcel));
  }
  return true;
}

void PatternReplay::EndPass() {
  reader_ = nullptr;
  sent_.pass.reset();
  if (sent_.until != until_) sent_.pass = Pass{std::exchange(sent_.until, until_)};
}

void PatternReplay::Add(Parcels& frame, Event event) const {
  frame.push_back(std::make_shared<Parcel>(std::move(event), parts_.backlog, Parcel::kFree));
}

}  // namespace hawser
