#include "server/hub/fan_out.h"

#include <algorithm>
#include <memory>
#include <utility>

namespace hawser {

void FanOut::Append(Topic& topic, Run&& run, Wakeups& wakeups) {
  patterns_.Matching(topic);
  Deliver(topic, std::move(run), wakeups);
}

void FanOut::StampAndAppend(Topic& topic, Run&& run, Wakeups& wakeups) {
  patterns_.Matching(topic);
  const Frontier::InOrder in_order(frontier_, topic.stripes);
  run.mark = frontier_.Stamp(run.published);
  Deliver(topic, std::move(run), wakeups);
}

void FanOut::Deliver(Topic& topic, Run&& run, Wakeups& wakeups) {
  topic.meter.AddIn(run.published, run.count, run.bytes.size());
  if (!topic.readers.empty() || !topic.matches.empty()) {
    const auto parcel = std::make_shared<const Parcel>(Run(run), backlog_);
    size_t receivers = 0;
    const auto push = [&](Outbox* outbox) {
      outbox->Push(parcel, wakeups);
      ++receivers;
    };
    const bool bypassed = topic.bypass() != nullptr;
    for (const auto& [outbox, cursor] : topic.readers) {
      if (cursor == Topic::kLive && !(bypassed && topic.Bypasses(outbox))) push(outbox);
    }
    for (Outbox* outbox : topic.matches) {
      if (!bypassed && !topic.readers.contains(outbox)) push(outbox);
    }
    topic.meter.AddOut(run.published, receivers * run.count, receivers * run.bytes.size());
  }
  topic.last_used = run.published;
  topic.history.Append(std::move(run));
}

void FanOut::SendPast(Topic& topic, Event event, Wakeups& wakeups) {
  const auto parcel = std::make_shared<const Parcel>(std::move(event), backlog_);
  const auto push = [&](Outbox* outbox) {
    outbox->Push(parcel, wakeups);
    if (parcel->run() == nullptr) gaps_.Add();
  };
  std::ranges::for_each(topic.bypass()->readers, push);
  for (Outbox* outbox : patterns_.Matching(topic)) {
    if (!topic.readers.contains(outbox)) push(outbox);
  }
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
