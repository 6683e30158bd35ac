#include "server/log/memory/memory_log.h"

namespace hawser {

void MemoryLog::Publish(std::vector<Group> groups, const Source& source, Published done) {
  const Time now = Clock::now();
  Wakeups wakeups;
  for (Group& group : groups) {
    if (group.result.ok())
      group.result = hub_.Publish(group.publications, source.sender, now, wakeups);
  }
  done(groups, wakeups);
}

Lease MemoryLog::Feed(std::string_view /*pattern*/, const Start& /*start*/, uint64_t /*flow*/,
                      InOutage /*in_outage*/, Done done) {
  done(absl::OkStatus());
  return nullptr;
}

Lease MemoryLog::AddMember(std::string_view topic, std::string_view member) {
  presence_.Add(topic, member);
  return MakeLease([this, name = std::string(topic), who = std::string(member)] {
    presence_.Remove(name, who);
  });
}

}  // namespace hawser
