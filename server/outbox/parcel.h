#ifndef HAWSER_SERVER_OUTBOX_PARCEL_H_
#define HAWSER_SERVER_OUTBOX_PARCEL_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/units.h"
#include "server/codec/encoding.h"
#include "server/codec/event.h"
#include "server/outbox/backlog.h"

namespace hawser {

// An event on its way to one outbox or to many, with what it has been rendered as. However many
// hold it, its memory is charged to the backlog once, for as long as any does. Any thread may call
// it.
class Parcel {
 public:
  // A parcel is free if it must not count against the limits on unsent bytes: a replay, whose bytes
  // are history's, or a Goodbye. Its renderings are charged all the same. A replay that was
  // recalled from the message log has bytes of its own, so the backlog alone is charged for it.
  enum Cost { kCharged, kFree, kRecalled };

  Parcel(Event event, Backlog& backlog, Cost cost = kCharged);
  // The same without a detour through an Event, since there may be one for every message.
  Parcel(Run&& run, Backlog& backlog, Cost cost = kCharged)
      : backlog_(backlog), run_(std::move(run)) {
    ChargeFor({run_.bytes.size(), run_.bytes.size()}, cost);
  }
  Parcel(const Parcel&) = delete;
  Parcel& operator=(const Parcel&) = delete;
  ~Parcel();

  // Of these two, exactly one is null. A parcel of messages is kept small, because those are many
  // and have mostly left the cache by the time they are written.
  const Run* run() const { return event_ == nullptr ? &run_ : nullptr; }
  const Event* other_event() const { return event_.get(); }
  std::string_view topic() const { return event_ == nullptr ? run_.topic() : TopicOf(*event_); }
  // Null unless it is one.
  const events::Interlude* interlude() const {
    return std::get_if<events::Interlude>(event_.get());
  }

  // About what a client receives for it.
  size_t size() const { return size_; }
  // What it adds to an outbox's pending bytes.
  size_t weight() const { return weighs_ ? size_ : 0; }
  // True if it is written from where it is. Copying a smaller one is cheaper than one more buffer
  // for the listener and the kernel to track.
  bool large() const { return size_ >= 2 * kKiB; }

  // The event in that encoding, valid for as long as the parcel lives. The first caller renders it,
  // and the rest share that. No caller waits: if two come at once, one's work is thrown away.
  const Bytes& RenderedIn(const Encoding& encoding) const {
    const Run* messages = encoding.sends_runs_as_they_are() ? run() : nullptr;
    return messages != nullptr ? messages->bytes : FindOrRender(encoding);
  }

 private:
  struct Rendering {
    const Encoding* encoding;
    Bytes bytes;
    const Rendering* next;
  };

  // Reference counts, and what the allocator rounds up by.
  static constexpr size_t kOverhead = 64;

  void ChargeFor(EventSize size, Cost cost) {
    size_ = size.sent;
    weighs_ = cost == kCharged;
    if (cost == kFree) return;
    charged_ = sizeof(Parcel) + kOverhead + size.held;
    backlog_.Charge(charged_);
  }
  static int64_t Footprint(const Rendering& rendering);
  const Bytes& FindOrRender(const Encoding& encoding) const;

  Backlog& backlog_;
  mutable std::atomic<const Rendering*> renderings_ = nullptr;
  uint32_t size_ = 0;
  uint32_t charged_ : 31 = 0;  // Without the renderings. Zero if it is free.
  bool weighs_ : 1 = false;
  std::unique_ptr<const Event> event_;
  Run run_;
};

using Parcels = std::vector<std::shared_ptr<const Parcel>>;

}  // namespace hawser

#endif  // HAWSER_SERVER_OUTBOX_PARCEL_H_
