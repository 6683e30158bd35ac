#ifndef HAWSER_SERVER_OUTBOX_PARCEL_H_
#define HAWSER_SERVER_OUTBOX_PARCEL_H_

#include <cstdint>
#include <utility>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/units.h"
#include "metrics/instruments.h"

namespace hawser {

// Encoded events on their way to one outbox or to many. However many hold it, its memory is charged
// once, for as long as any does.
class Parcel {
 public:
  // `backlog` is null for a replay, whose bytes are history's and count against no send limit.
  Parcel(Bytes bytes, uint32_t messages, Time created, Gauge* backlog)
      : bytes_(std::move(bytes)), created_(created), backlog_(backlog), messages_(messages) {
    if (backlog_ != nullptr) backlog_->Add(footprint());
  }
  Parcel(const Parcel&) = delete;
  Parcel& operator=(const Parcel&) = delete;
  ~Parcel() {
    if (backlog_ != nullptr) backlog_->Subtract(footprint());
  }

  const Bytes& bytes() const { return bytes_; }
  uint32_t messages() const { return messages_; }
  Time created() const { return created_; }
  // What it adds to an outbox's pending bytes.
  size_t weight() const { return backlog_ == nullptr ? 0 : bytes_.size(); }
  // True if it is written from where it is. Copying a smaller one is cheaper than one more buffer
  // for the transport and the kernel to track.
  bool large() const { return bytes_.size() >= 2 * kKiB; }

 private:
  // This object and the allocator's overhead for it and for its bytes.
  static constexpr int64_t kOverhead = 128;

  int64_t footprint() const { return static_cast<int64_t>(bytes_.size()) + kOverhead; }

  const Bytes bytes_;
  const Time created_;
  Gauge* const backlog_;
  const uint32_t messages_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_OUTBOX_PARCEL_H_
