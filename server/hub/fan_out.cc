#include "server/hub/fan_out.h"

#include <memory>
#include <utility>

namespace hawser {

size_t FanOut::Append(Topic& topic, uint64_t epoch, std::span<const Publication> publications,
                      std::string_view sender, Time now, Wakeups& wakeups) {
  size_t size = 0;
  while (!publications.empty()) {
    Run run = Run::Encode(publications, {epoch, topic.history.head() + 1}, sender, now);
    publications = publications.subspan(run.count);
    size += run.bytes.size();
    Deliver(topic, run, wakeups);
    topic.history.Append(std::move(run));
  }
  topic.last_used = now;
  return size;
}

void FanOut::Deliver(Topic& topic, const Run& run, Wakeups& wakeups) {
  const Topic::Matches& matches = patterns_.Matching(topic);
  topic.meter.AddIn(run.published, run.count, run.bytes.size());
  if (topic.readers.empty() && matches.empty()) return;
  const auto parcel = std::make_shared<const Parcel>(Run(run), backlog_);
  size_t receivers = 0;
  const auto push = [&](Outbox* outbox) {
    outbox->Push(parcel, wakeups);
    ++receivers;
  };
  for (const auto& [outbox, cursor] : topic.readers) {
    if (cursor == Topic::kLive) push(outbox);
  }
  for (Outbox* outbox : matches) {
    if (!topic.readers.contains(outbox)) push(outbox);
  }
  topic.meter.AddOut(run.published, receivers * run.count, receivers * run.bytes.size());
}

void FanOut::SendGap(const Topic& topic, uint64_t offset, Outbox& outbox, Wakeups& wakeups) {
  gaps_.Add();
  outbox.Send(events::Gap{topic.name, topic.After(offset)}, wakeups);
}

void FanOut::SendGap(std::string_view pattern, Outbox& outbox, Wakeups& wakeups) {
  gaps_.Add();
  outbox.Send(events::Gap{std::string(pattern)}, wakeups);
}

}  // namespace hawser
