#include "server/outbox/parcel.h"

#include <memory>
#include <utility>

namespace hawser {

Parcel::Parcel(Event event, Backlog& backlog, Cost cost) : backlog_(backlog) {
  EventSize size = SizeOf(event);
  if (auto* run = std::get_if<Run>(&event)) {
    run_ = std::move(*run);
  } else {
    event_ = std::make_unique<Event>(std::move(event));
    size.held += sizeof(Event);
  }
  ChargeFor(size, cost);
}

Parcel::~Parcel() {
  int64_t charged = charged_;
  for (const Rendering* next = renderings_.load(std::memory_order_acquire); next != nullptr;) {
    const std::unique_ptr<const Rendering> rendering(std::exchange(next, next->next));
    charged += Footprint(*rendering);
  }
  if (charged > 0) backlog_.Charge(-charged);
}

int64_t Parcel::Footprint(const Rendering& rendering) {
  return static_cast<int64_t>(sizeof(Rendering) + kOverhead + rendering.bytes.size());
}

const Bytes& Parcel::FindOrRender(const Encoding& encoding) const {
  std::unique_ptr<Rendering> made;
  const Rendering* first = renderings_.load(std::memory_order_acquire);
  do {
    for (const Rendering* known = first; known != nullptr; known = known->next) {
      if (known->encoding == &encoding) return known->bytes;
    }
    if (made == nullptr) {
      Bytes bytes = event_ == nullptr ? encoding.Render(run_) : encoding.Render(*event_);
      made = std::make_unique<Rendering>(Rendering{&encoding, std::move(bytes)});
    }
    made->next = first;
  } while (!renderings_.compare_exchange_weak(first, made.get()));
  backlog_.Charge(Footprint(*made));
  return made.release()->bytes;
}

}  // namespace hawser
