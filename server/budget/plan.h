#ifndef HAWSER_SERVER_BUDGET_PLAN_H_
#define HAWSER_SERVER_BUDGET_PLAN_H_

#include <algorithm>

#include "base/units.h"
#include "server/options.h"

// How the broker's memory adds up. docs/limits.md explains the same sums to operators.
namespace hawser {

// What gRPC holds for a socket with one stream, apart from the frames on their way.
inline size_t SocketSize(const Options& options) {
  return (options.tls_cert.empty() ? 36 : 128) * kKiB;
}

// The same for the web listener, or nothing if that is off.
inline size_t WebSocketSize(const Options& options) {
  if (options.web_listen.empty()) return 0;
  return (options.tls_cert.empty() ? 4 : 64) * kKiB;
}

// Sockets take memory before they open a stream, so each listener's are bounded too. There is room
// for some more than the streams, for unary calls and for telling a client that it is one too many.
inline size_t MostSockets(const Options& options) {
  return static_cast<size_t>(options.max_connections) * 17 / 16 + 256;
}

// The most that one frame takes in the queue: its text twice, and what its smallest commands and
// params swell to.
inline size_t LargestParsedFrame(const Options& options) {
  const size_t size = options.frame_limit();
  return 2 * size + 400 * std::min<size_t>(options.max_frame_commands, size / 2) +
         300 * std::min(options.frame_entries(), size / 4);
}

// Room past --max-queue-size, for the frames of connections that were still being read when the
// queue filled, or that have nothing queued.
inline size_t QueueReserve(const Options& options) {
  return std::max(options.max_queue_size, LargestParsedFrame(options));
}

// What the process may use.
struct Machine {
  // This raises the process's limit on descriptors as far as it goes.
  static Machine Read();

  size_t memory = 0;
  double cores = 0;
  int descriptors = 0;  // For clients' sockets.
};

// Gives a value to --max-memory, --io-threads, --max-connections and each budget, where that is
// left to the broker.
Options FitTo(const Machine& machine, Options options);

// The most resident memory that clients can bring about. REQUIRES: the options are fitted.
size_t MemoryBudget(const Options& options);

}  // namespace hawser

#endif  // HAWSER_SERVER_BUDGET_PLAN_H_
