#include "server/log/redis/publish_request.h"

#include "server/log/redis/layout/stored_run.h"

namespace hawser::redis {

PublishRequest::PublishRequest(std::vector<MessageLog::Group> all, const MessageLog::Source& source,
                               MessageLog::Published on_done)
    : groups(std::move(all)), done(std::move(on_done)), flow(source.flow) {
  constexpr size_t kFraming = 8;
  size_t size = 0;
  for (const MessageLog::Group& group : groups) {
    if (!group.result.ok()) continue;
    size += group.publications.front().topic.size() + source.sender.size() + kFraming;
    for (const Publication& publication : group.publications) {
      size += publication.data.size() + publication.headers.size() + kFraming;
    }
  }
  bytes.reserve(size);
  runs.reserve(groups.size());
  for (uint32_t i = 0; i < groups.size(); ++i) {
    for (auto rest = groups[i].publications; groups[i].result.ok() && !rest.empty();) {
      const std::string_view topic = rest.front().topic;
      const size_t start = bytes.size();
      const size_t before = rest.size();
      bytes += topic;
      StoredRun::Encode(rest, source.sender, bytes);
      runs.push_back({.group = i,
                      .count = static_cast<uint32_t>(before - rest.size()),
                      .topic_size = static_cast<uint32_t>(topic.size()),
                      .start = start,
                      .size = bytes.size() - start - topic.size()});
    }
  }
  unanswered = runs.size();
  memory = sizeof(PublishRequest) + source.held + bytes.capacity() + runs.capacity() * sizeof(Run) +
           groups.capacity() * sizeof(MessageLog::Group);
}

}  // namespace hawser::redis
