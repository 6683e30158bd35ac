#include "server/channel/broadcaster.h"

#include "base/status.h"
#include "proto/topic.h"

namespace hawser {

absl::Status Broadcaster::Broadcast(std::string_view topic, std::string_view data,
                                    const Headers& headers, std::string_view key,
                                    const MessageLog::Source& source,
                                    absl::FunctionRef<MessageLog::Done()> make_done) {
  HAWSER_RETURN_IF_ERROR(ValidateTopic(topic));
  Publication publication{.topic = topic, .data = data, .key = key, .size = data.size()};
  std::string storage;
  HAWSER_RETURN_IF_ERROR(SetHeaders(headers, storage, publication));
  HAWSER_RETURN_IF_ERROR(CheckFit(publication, *options_));
  HAWSER_RETURN_IF_ERROR(CheckRoomIn(log_));
  log_.Publish({{{&publication, 1}}}, source, [done = make_done()](auto groups, Wakeups&) mutable {
    done(groups.front().result.status());
  });
  return absl::OkStatus();
}

}  // namespace hawser
