#include "server/channel/rails/names.h"

#include <utility>

#include "proto/topic.h"

namespace hawser::rails {

Names::Names(Executor& executor, const Catalog& catalog)
    : executor_(executor), catalog_(catalog), lane_(executor.AddLane(kMostWorkers)) {
  lane_.in_rails = true;
}

void Names::Learn(const std::string& channel, StringSet actions) {
  const MutexLock lock(mu_);
  // During a deploy, processes differ.
  actions_[channel].merge(actions);
}

StepKind* Names::Find(const commands::Cable& command) {
  const MutexLock lock(mu_);
  const auto actions = actions_.find(command.channel);
  if (actions == actions_.end()) return nullptr;
  using enum commands::Cable::Verb;
  switch (command.verb) {
    case kSubscribe:
      return &FindOrAdd(command.channel, "subscribed");
    case kUnsubscribe:
      return &FindOrAdd(command.channel, "unsubscribed");
    case kHistory:
      return &FindOrAdd(command.channel, "history");
    case kMessage: {
      const auto action = command.action.empty() ? "receive" : std::string_view(command.action);
      return actions->second.contains(action) ? &FindOrAdd(command.channel, action) : nullptr;
    }
    default:
      return nullptr;
  }
}

StepKind& Names::Of(std::string_view channel, std::string_view name) {
  const MutexLock lock(mu_);
  return FindOrAdd(channel, name);
}

StepKind& Names::FindOrAdd(std::string_view channel, std::string_view name) {
  constexpr size_t kMostKinds = 1024;
  if (const auto of_channel = kinds_.find(channel); of_channel != kinds_.end()) {
    const auto found = of_channel->second.find(name);
    if (found != of_channel->second.end()) return *found->second;
  }
  const bool fits = count_ < kMostKinds && ValidateTopic(channel).ok() && ValidateTopic(name).ok();
  if (!fits && channel != kConnection) return FindOrAdd(kConnection, kUnknown);
  ++count_;
  // A channel that is moving out of Rails may be in both places, and must not share its series.
  const std::string label = fmt::format("{}{}", catalog_.Find(channel) ? "Rails::" : "", channel);
  StepKind& kind = executor_.AddStepKind(label, std::string(name), lane_);
  kind.admits = channel == kConnection && name == "connect";
  return *(kinds_[channel][name] = &kind);
}

}  // namespace hawser::rails
