#ifndef HAWSER_SERVER_DISPATCHER_QUEUE_ROOM_H_
#define HAWSER_SERVER_DISPATCHER_QUEUE_ROOM_H_

#include "absl/status/status.h"
#include "server/executor/executor.h"
#include "server/options.h"

namespace hawser {

// Whether a frame that has already been read may join the queue, taking that much memory. Past
// --max-queue-size there is a bounded reserve for such frames. A frame is `prompt` if it waits for
// no handler.
absl::Status CheckRoomInQueue(const Executor& executor, const Options& options, size_t bytes,
                              bool prompt);

}  // namespace hawser

#endif  // HAWSER_SERVER_DISPATCHER_QUEUE_ROOM_H_
