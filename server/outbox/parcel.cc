#include "server/outbox/parcel.h"

#include <memory>
#include <utility>

namespace hawser {
namespace {

// Reference counts, and what the allocator rounds up by.
constexpr size_t kOverhead = 64;

}  // namespace

Parcel::Parcel(Event event, Backlog& backlog, Cost cost)
    : backlog_(backlog), cost_(cost), event_(std::move(event)) {
  const auto [sent, held] = SizeOf(event_);
  size_ = sent;
  if (cost == kFree) return;
  charged_ = sizeof(Parcel) + kOverhead + held;
  backlog_.Charge(charged_);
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
    if (made == nullptr) made.reset(new Rendering{&encoding, encoding.Render(event_)});
    made->next = first;
  } while (!renderings_.compare_exchange_weak(first, made.get()));
  backlog_.Charge(Footprint(*made));
  return made.release()->bytes;
}

}  // namespace hawser
