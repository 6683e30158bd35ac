#ifndef HAWSER_SERVER_LISTENERS_LISTENER_H_
#define HAWSER_SERVER_LISTENERS_LISTENER_H_

#include "base/clock.h"
#include "metrics/snapshot.h"

namespace hawser {

// A port that clients come in through, with its own I/O threads. It serves from construction on. It
// hands what they send to the Dispatcher, and gives each stream a Pump.
class Listener {
 public:
  // REQUIRES: Disconnect has returned, and since then the core has had no connection and no job.
  virtual ~Listener() = default;

  // Has new sockets refused, so that a balancer takes them elsewhere. Returns once those that got
  // in have made their first request, or at the deadline.
  virtual void StopListening(Time deadline) = 0;

  // Closes every socket, after a moment for the last bytes to leave. The I/O threads go on running,
  // because jobs may still finish their calls.
  virtual void Disconnect() = 0;

  // Any thread may call it.
  virtual TransportStats Read() const = 0;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_LISTENERS_LISTENER_H_
