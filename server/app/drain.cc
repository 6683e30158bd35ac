#include "server/app/drain.h"

#include <algorithm>
#include <thread>

#include "server/dispatcher/connection.h"

namespace hawser {

using std::chrono::milliseconds;

bool DrainConnections(Registry& registry, Executor& executor, const MessageLog& log,
                      const Options& options, Time deadline) {
  registry.StopAccepting();

  // Subscribers stay a moment, for what was accepted to be published. Not until all of it has been:
  // one client may have minutes of work queued, and only its own Goodbye waits for that.
  const Duration period = std::min(options.drain_period, options.shutdown_timeout / 2);
  const Time all_told = Clock::now() + period;
  executor.AwaitIdle(Clock::now() + std::max<Duration>(period / 4, milliseconds(100)));

  // Spread out, so that the clients do not all land on the next broker at once.
  std::vector<std::shared_ptr<Connection>> connections = registry.List();
  Time next = Clock::now();
  const Duration spacing = std::min<Duration>(
      (all_told - next) / std::max<int64_t>(std::ssize(connections), 1), milliseconds(10));
  for (std::shared_ptr<Connection>& connection : connections) {
    const bool already_going = connection->outbox().state().ending;
    if (!already_going) std::this_thread::sleep_until(std::exchange(next, next + spacing));
    // One that is waiting for a Redis that is away would wait for nothing.
    const bool stranded = connection->waits_for_log() && !log.health().ok();
    connection->End(stranded ? Phase::kExpelled : Phase::kDraining, ShutdownEnding());
    connection.reset();
  }

  // Those with a long queue still get a Goodbye, which says what to send again.
  if (!registry.AwaitEmpty(deadline - options.shutdown_timeout / 5)) {
    for (const auto& connection : registry.List())
      connection->End(Phase::kExpelled, ShutdownEnding());
  }
  return registry.AwaitEmpty(deadline) && executor.AwaitIdle(deadline);
}

}  // namespace hawser
