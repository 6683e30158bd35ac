#include "server/budget/plan.h"

#include <array>
#include <bit>
#include <limits>

#include "base/cpu.h"
#include "base/memory.h"
#include "base/socket.h"

namespace hawser {
namespace {

// The idle process, its threads' stacks, and the operators' listeners.
constexpr size_t kProcessSize = 32 * kMiB;

// An I/O thread has one frame in hand, and several copies of it while that is being parsed.
size_t IoThreadSize(const Options& options) {
  return LargestParsedFrame(options) + 5 * options.frame_limit();
}

// Each has its own I/O threads, and --max-transport-memory to itself.
size_t ListenerCount(const Options& options) { return options.web_listen.empty() ? 1 : 2; }

// Any connection may come through either listener.
size_t SizeOfSockets(const Options& options) {
  return SocketSize(options) + WebSocketSize(options);
}

// The publishes that await Redis, and what is being read from it.
size_t RedisSize(const Options& options) {
  return options.redis.empty() ? 0 : options.max_queue_size + 24 * kMiB;
}

struct Part {
  size_t Options::* size;
  size_t weight;      // Against the other parts, when memory is short.
  size_t most;        // When it is not.
  size_t frames = 0;  // How many of the largest it must have room for in any case.
};

// State is not a buffer: a larger machine has more clients, and more subscriptions to hold.
constexpr size_t kNoMost = std::numeric_limits<size_t>::max();
constexpr size_t kWeightOfState = 3;

constexpr std::array<Part, 5> kParts = {{
    {&Options::max_queue_size, 1, 256 * kMiB},
    {&Options::max_pending_total, 2, 512 * kMiB, 2},
    {&Options::history_size, 2, 256 * kMiB},
    {&Options::max_state_size, kWeightOfState, kNoMost},
    {&Options::max_transport_memory, 5, 2048 * kMiB, 4},
}};

constexpr size_t kWeightOfSockets = 10;

// Gives each part that is left to the broker its weight in that unit.
Options WithUnit(size_t unit, const Machine& machine, Options options) {
  for (const auto& [size, weight, most, frames] : kParts) {
    if (options.*size != Options::kAuto) continue;
    options.*size = std::max(std::min(weight * unit, most), frames * options.frame_limit());
  }
  // With Redis these two are kept there, and follow its budget.
  if (options.redis.empty()) {
    if (options.dedupe_size == Options::kAuto) options.dedupe_size = std::min(unit / 2, 64 * kMiB);
    if (options.retain_size == Options::kAuto) options.retain_size = std::min(2 * unit, 256 * kMiB);
  }
  if (options.max_connections == 0) {
    options.max_connections = static_cast<int>(
        std::min<size_t>(kWeightOfSockets * unit / SizeOfSockets(options), machine.descriptors));
  }
  return options;
}

}  // namespace

Machine Machine::Read() {
  constexpr int kSpare = 64;  // For the other listeners, the log and whatever handlers open.
  const int descriptors = RaiseDescriptorLimit();
  return {UsableMemory(), UsableCores(), descriptors - std::min(kSpare, descriptors / 4)};
}

Options FitTo(const Machine& machine, Options options) {
  if (options.max_memory == Options::kAuto) options.max_memory = machine.memory;
  if (options.io_threads == 0) {
    const size_t affordable =
        options.max_memory / 8 / ListenerCount(options) / IoThreadSize(options);
    options.io_threads = static_cast<int>(
        std::max<size_t>(1, std::min(static_cast<size_t>(machine.cores / 2), affordable)));
  }
  // The largest unit that fits, and gives state no more than a quarter of the memory. But where
  // other options leave nothing, budgets that are too small to work would help nobody.
  const size_t largest = options.max_memory / 4 / kWeightOfState;
  size_t unit = std::max(options.max_memory / 128 / kMiB, size_t{2}) * kMiB;
  for (size_t step = std::bit_floor(options.max_memory); step >= kMiB; step /= 2) {
    if (unit + step <= largest &&
        MemoryBudget(WithUnit(unit + step, machine, options)) <= options.max_memory) {
      unit += step;
    }
  }
  return WithUnit(unit, machine, options);
}

size_t MemoryBudget(const Options& options) {
  const size_t listeners = ListenerCount(options);
  size_t budgets = (listeners - 1) * options.max_transport_memory;
  for (const Part& part : kParts) budgets += options.*part.size;
  if (options.redis.empty()) {
    budgets += options.dedupe_size + (options.retain.empty() ? 0 : options.retain_size);
  }
  // The quarter is for what workers have in hand, and for memory that is free but not given back.
  return kProcessSize + listeners * options.io_threads * IoThreadSize(options) +
         QueueReserve(options) + RedisSize(options) +
         MostSockets(options) * SizeOfSockets(options) + budgets + budgets / 4;
}

}  // namespace hawser
