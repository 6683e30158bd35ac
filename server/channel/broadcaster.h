#ifndef HAWSER_SERVER_CHANNEL_BROADCASTER_H_
#define HAWSER_SERVER_CHANNEL_BROADCASTER_H_

#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "server/channel/channel.h"
#include "server/live_options.h"
#include "server/log/message_log.h"

namespace hawser {

// Publishes for the application, which needs no grant and cannot be paused. Any thread may call it.
class Broadcaster {
 public:
  Broadcaster(const LiveOptions& options, MessageLog& log) : options_(options), log_(log) {}

  // An error means that nothing was published. Otherwise it has called `make_done`, and what that
  // returned gets the outcome, at once or later.
  absl::Status Broadcast(std::string_view topic, std::string_view data, const Headers& headers,
                         std::string_view key, const MessageLog::Source& source,
                         absl::FunctionRef<MessageLog::Done()> make_done);

 private:
  const LiveOptions& options_;
  MessageLog& log_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_CHANNEL_BROADCASTER_H_
