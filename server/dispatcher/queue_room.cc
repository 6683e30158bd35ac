#include "server/dispatcher/queue_room.h"

#include "server/budget/fair_share.h"
#include "server/budget/plan.h"
#include "server/limits.h"

namespace hawser {

absl::Status CheckRoomInQueue(const Executor& executor, const Options& options, size_t bytes,
                              bool prompt) {
  const auto queued = static_cast<size_t>(executor.gauges().queue_bytes.Get());
  if (queued < options.max_queue_size) return absl::OkStatus();
  const size_t used = queued - options.max_queue_size;
  const size_t reserve = QueueReserve(options);
  // A prompt frame soon gives its memory back, so it may have most of what is left.
  if (bytes <= FairShare(reserve, used) || (prompt && used + bytes <= reserve / 8 * 7)) {
    return absl::OkStatus();
  }
  return Limit("max-queue-size")
      .Exceeded("the broker's queue has no room for a frame that takes {}; send it again later",
                FormatSize(static_cast<double>(bytes)));
}

}  // namespace hawser
