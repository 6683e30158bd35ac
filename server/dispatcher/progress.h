#ifndef HAWSER_SERVER_DISPATCHER_PROGRESS_H_
#define HAWSER_SERVER_DISPATCHER_PROGRESS_H_

#include <algorithm>

#include "base/clock.h"
#include "metrics/instruments.h"
#include "metrics/traffic_meter.h"

namespace hawser {

// What passes through a connection's socket, and how well that keeps up. Its I/O thread writes it,
// and any thread may read.
class Progress {
 public:
  void Received(Time now, size_t commands, size_t bytes) { meter_.AddIn(now, commands, bytes); }
  // `oldest` is when the frame's first message was published.
  void Writing(Time now, Time oldest, size_t messages, size_t bytes) {
    meter_.AddOut(now, messages, bytes);
    started_.Set(now);
    oldest_.Set(oldest);
  }
  void Written() { oldest_.Set(Time()); }

  // The age of the oldest message in the write that is in flight, if one is.
  Duration Lag(Time now) const { return Since(oldest_.Get(), now); }
  // How long that write has taken so far.
  Duration Stall(Time now) const {
    return oldest_.Get() == Time() ? Duration::zero() : Since(started_.Get(), now);
  }
  Time last_write() const { return started_.Get(); }
  Traffic traffic(Time now) const { return meter_.Read(now); }

 private:
  static Duration Since(Time then, Time now) {
    return then == Time() ? Duration::zero() : std::max(now - then, Duration::zero());
  }

  Cell<Time> started_;
  Cell<Time> oldest_;
  TrafficMeter meter_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_PROGRESS_H_
