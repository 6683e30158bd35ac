#include "server/log/redis/tail.h"

#include <charconv>
#include <utility>

#include "base/logging.h"
#include "server/hub/lineage.h"

namespace hawser::redis {
namespace {

// An entry's id is "BATCH-PIECE".
std::pair<uint64_t, uint64_t> ParseId(std::string_view id) {
  std::pair<uint64_t, uint64_t> numbers;
  const char* dash = std::from_chars(id.begin(), id.end(), numbers.first).ptr;
  if (dash != id.end()) std::from_chars(dash + 1, id.end(), numbers.second);
  return numbers;
}

}  // namespace

void Tail::Resume(uint64_t timeline, std::vector<Position> forks, uint64_t newest) {
  const Lineage before{timeline_, forks_};
  const Lineage now{timeline, forks};
  const std::optional<uint64_t> shared = timeline_ == 0 ? newest : now.Shared(before, cursor_);
  const bool lost_messages = timeline_ == 0 || !shared || *shared < newest_with_messages_;
  const bool lost_place = shared != cursor_;
  if (timeline_ != 0 && now.Shared(before, seen_) != seen_) {
    Log(LogLevel::kWarning, "Redis has lost writes that it had acknowledged");
  }
  settled_ = timeline_ == 0 ? newest : std::min(settled_, shared.value_or(0));
  timeline_ = timeline;
  forks_ = std::move(forks);
  cursor_ = shared.value_or(0);
  newest_with_messages_ = std::min(newest_with_messages_, cursor_);
  seen_ = resumed_at_ = newest;
  skipped_to_ = pieces_ = 0;
  last_entry_.clear();
  Wakeups wakeups;
  if (lost_place) reader_.OnLoss(lost_messages ? Loss::kAnything : Loss::kMembers, wakeups);
}

std::optional<uint64_t> Tail::Shared(Position place) const {
  return Lineage{timeline_, forks_}.Shared(place);
}

void Tail::ReportLoss() {
  Wakeups wakeups;
  reader_.OnLoss(Loss::kAnything, wakeups);
}

std::string Tail::NextAfter() const {
  return last_entry_.empty() ? fmt::format("{}-{}", cursor_, UINT32_MAX) : last_entry_;
}

bool Tail::Take(const Reply& entries) {
  Wakeups wakeups;
  for (size_t i = 0; i < entries.size(); ++i) {
    const Reply entry = entries[i];
    last_entry_ = entry[0].text();
    const auto [number, piece] = ParseId(last_entry_);
    if (piece == 0) {
      if (!TakeFirstEntry(number, entry[1], wakeups)) return false;
    } else if (number != cursor_ + 1 || piece != ++pieces_taken_ || piece > pieces_) {
      if (number > cursor_) SkipTo(number, wakeups);
    } else if (const std::string_view bytes = entry[1][1].text(); pieces_ == 1) {
      Deliver(bytes, wakeups);
    } else {
      body_ += bytes;
      if (piece == pieces_) Deliver(std::exchange(body_, {}), wakeups);
    }
  }
  return true;
}

bool Tail::TakeFirstEntry(uint64_t number, const Reply& fields, Wakeups& wakeups) {
  Unpacker header(fields[1].text());
  const int64_t kind = header.Large();
  const Position place{static_cast<uint64_t>(header.Large()), number};
  header.Large();  // The time.
  const uint64_t pieces = header.Large();
  if (!header.ok()) {
    SkipTo(number, wakeups);
    return true;
  }
  if (Shared(place) != number && number > resumed_at_) return false;
  if (number != cursor_ + 1) SkipTo(number - 1, wakeups);
  fields_ = fields;
  kind_ = kind;
  pieces_ = pieces;
  pieces_taken_ = 0;
  body_.clear();
  if (pieces == 0) Deliver("", wakeups);
  return true;
}

void Tail::Deliver(std::string_view body, Wakeups& wakeups) {
  const Reply fields = std::exchange(fields_, {});
  pieces_ = 0;
  Saw(++cursor_);
  if (kind_ == Batch::kMessages) newest_with_messages_ = cursor_;
  if (!reader_.OnBatch({cursor_, kind_, fields[3].text(), fields[5].text(), fields[7].text(), body},
                       wakeups)) {
    return SkipTo(cursor_, wakeups);
  }
  settled_ = std::max(settled_, newest_with_messages_);
  Release(&wakeups);
}

void Tail::SkipTo(uint64_t batch, Wakeups& wakeups) {
  Saw(cursor_ = settled_ = skipped_to_ = batch);
  pieces_ = 0;
  reader_.OnLoss(Loss::kAnything, wakeups);
  Release(&wakeups);
}

void Tail::After(uint64_t batch, Waiter waiter) {
  waiters_.emplace_back(batch, std::move(waiter));
  Wakeups wakeups;
  Release(&wakeups);
}

void Tail::CancelWaits() { Release(nullptr); }

void Tail::Release(Wakeups* wakeups) {
  while (!waiters_.empty() && (wakeups == nullptr || waiters_.front().first <= cursor_)) {
    auto [batch, waiter] = std::move(waiters_.front());
    waiters_.pop_front();
    waiter(batch < skipped_to_ ? nullptr : wakeups);
  }
}

}  // namespace hawser::redis
