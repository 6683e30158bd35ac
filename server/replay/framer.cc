#include "server/replay/framer.h"

#include <algorithm>
#include <utility>

namespace hawser {

Outbox::State Framer::Take(Parcels& frame, size_t frame_size, Time now) {
  if (cursors_ == nullptr) {
    const Outbox::State state = TakeFromOutbox(frame, frame_size);
    if (frame.empty() || frame.back()->interlude() == nullptr) return state;
    cursors_ = std::make_unique<Cursors>();
    Follow(frame);
  }
  Cursors& cursors = *cursors_;
  Outbox::State state;
  // An outbox that has given a frame does not wake its writer, even if nothing is left of that.
  for (bool taken = true;;) {
    if (cursors.replay != nullptr) ContinueReplay(frame, frame_size, now);
    if (!frame.empty() || cursors.replay != nullptr || !taken) break;
    state = TakeFromOutbox(frame, frame_size);
    taken = !frame.empty();
    Follow(frame);
  }
  if (frame.empty()) return state;
  if (now - cursors.settled >= std::chrono::seconds(1)) {
    cursors.settled = now;
    Settle();
  }
  AddCursor(frame);
  return state;
}

void Framer::AddCursor(Parcels& frame) {
  if (!std::exchange(cursors_->moved, false)) return;
  frame.push_back(std::make_shared<Parcel>(events::Cursor{.value = cursors_->live.Encode().value},
                                           backlog_, Parcel::kFree));
}

Event Framer::Heartbeat() {
  if (cursors_ != nullptr) Settle();
  if (cursors_ == nullptr || !std::exchange(cursors_->moved, false)) return events::Heartbeat();
  return events::Cursor{.value = cursors_->live.Encode().value};
}

Outbox::State Framer::TakeFromOutbox(Parcels& frame, size_t frame_size) {
  subscriber_.Replay(frame_size);
  return outbox_.Take(frame, frame_size);
}

void Framer::Follow(Parcels& frame) {
  Cursors& cursors = *cursors_;
  if (cursors.abandoned) {
    std::erase_if(frame, [](const auto& parcel) {
      return parcel->run() != nullptr ||
             std::holds_alternative<events::Gap>(*parcel->other_event());
    });
  }
  for (const auto& parcel : frame) {
    if (const Run* run = parcel->run()) Advance(run->mark);
  }
  if (frame.empty() || frame.back()->interlude() == nullptr) return;
  const events::Interlude& interlude = *frame.back()->interlude();
  for (const auto& [name, held] : interlude.changes) cursors.flows.Set(name, held);
  cursors.replay = interlude.replay;
  frame.pop_back();
  if (cursors.replay != nullptr) return;
  AddCursor(frame);
  cursors.live = {};
}

void Framer::Advance(Mark mark) {
  Marks& marks = cursors_->live.until;
  if (!mark.known() || mark.partition >= marks.size()) return;
  Mark& own = marks[mark.partition];
  if (mark.timeline == own.timeline && mark.stamp <= own.stamp) return;
  own = mark;
  cursors_->moved = true;
}

void Framer::Settle() {
  if (cursors_->replay != nullptr || cursors_->abandoned || cursors_->live.until.empty()) return;
  // In this order: whatever the marks cover was in the outbox before it was found empty.
  const Marks settled = frontier_.settled();
  if (const Outbox::State state = outbox_.state(); !state.empty || state.ending) return;
  for (const Mark mark : settled) Advance(mark);
}

void Framer::ContinueReplay(Parcels& frame, size_t frame_size, Time now) {
  Cursors& cursors = *cursors_;
  // Only a client's own half-close waits for a replay.
  const Outbox::State state = outbox_.state();
  cursors.abandoned |= state.cut || (state.ending && !outbox_.ending().status.ok());
  if (cursors.abandoned) return std::exchange(cursors.replay, nullptr)->Confirm(frame);
  if (!cursors.replay->Fill(frame, frame_size, cursors.flows, now)) return;
  cursors.live.until = std::exchange(cursors.replay, nullptr)->until();
  cursors.moved = true;
}

}  // namespace hawser
