#ifndef HAWSER_SERVER_LISTENERS_ACCEPTOR_H_
#define HAWSER_SERVER_LISTENERS_ACCEPTOR_H_

#include <functional>
#include <thread>
#include <utility>

#include "base/clock.h"
#include "base/socket.h"
#include "metrics/instruments.h"

namespace hawser {

// Accepts sockets on a thread of its own, no faster than the I/O threads get to them. It outlasts a
// shortage of descriptors, and can stop without resetting anyone.
class Acceptor {
 public:
  // Gets each socket, which does not block, and moves from it. To turn it away as one too many, it
  // returns false and leaves it, so that the refusal is counted before the client can see it.
  using Take = std::function<bool(Descriptor&)>;

  // Sockets are also turned away while the process has `max_descriptors` open.
  Acceptor(Descriptor listener, int max_descriptors, Take take)
      : listener_(std::move(listener)), max_descriptors_(max_descriptors), take_(std::move(take)) {}
  ~Acceptor() { Stop(); }

  void Start();
  void Stop();
  // Stops without resetting any socket whose client takes it to be connected.
  void StopGently(Time deadline);

  uint64_t refused() const { return refused_.Get(); }

 private:
  void Run();

  const Descriptor listener_;
  const int max_descriptors_;
  const Take take_;
  Counter refused_;
  std::thread thread_;
};

// Has the kernel drop any socket of this listener whose write makes no progress for that long. A
// ping cannot pass a stalled write, so nothing else finds a peer that died in mid-write.
void BoundStalledWrites(const Descriptor& listener, Duration patience);

}  // namespace hawser

#endif  // HAWSER_SERVER_LISTENERS_ACCEPTOR_H_
