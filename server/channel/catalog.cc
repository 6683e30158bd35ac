#include "server/channel/catalog.h"

#include "base/status.h"
#include "base/text.h"
#include "proto/topic.h"

namespace hawser {
namespace {

constexpr size_t kMostNames = 256;  // Of one channel, since each is a set of series.

absl::Status ClaimName(const std::string& name, std::string_view what, StringSet& taken) {
  if (!ValidateTopic(name).ok()) {
    return Error(Code::kInvalidArgument, "{} {} needs a name of 1 to 255 printable bytes", what,
                 Quoted(name));
  }
  if (taken.insert(name).second) return absl::OkStatus();
  return Error(Code::kInvalidArgument, "{} {} is registered twice, or has a reserved name", what,
               Quoted(name));
}

}  // namespace

absl::Status Catalog::Add(const ChannelDefinition& definition) {
  StringSet taken = {kBuiltInChannel};
  if (Find(definition.name) != nullptr) taken.insert(definition.name);
  HAWSER_RETURN_IF_ERROR(ClaimName(definition.name, "channel", taken));
  const int cap = definition.max_workers > 0 ? definition.max_workers : kMostWorkers;
  Lane& lane = executor_.AddLane(cap, definition.remote);
  {
    const MutexLock lock(mu_);
    channels_[definition.name] = {
        .type = std::make_shared<ChannelType>(
            ChannelType{definition.name, definition.create,
                        &executor_.AddStepKind(definition.name, "joined", lane),
                        &executor_.AddStepKind(definition.name, "left", lane), definition.remote}),
        .own_cap = cap};
  }
  return Redefine(definition);
}

absl::Status Catalog::Redefine(const ChannelDefinition& definition) {
  const MutexLock lock(mu_);
  Entry& entry = channels_.at(definition.name);
  ChannelType type{entry.type->name, entry.type->create, entry.type->join, entry.type->leave,
                   entry.type->remote};
  StringSet names = {type.join->name, type.leave->name};
  for (const auto& action : definition.actions)
    HAWSER_RETURN_IF_ERROR(ClaimName(action.name, "action", names));
  for (const auto& timer : definition.timers) {
    HAWSER_RETURN_IF_ERROR(ClaimName(timer.name, "timer", names));
    if (timer.period <= Duration::zero()) {
      return Error(Code::kInvalidArgument, "timer {} needs a period above zero",
                   Quoted(timer.name));
    }
  }
  for (const auto& [name, kind] : entry.kinds) names.insert(name);
  if (names.size() > kMostNames + 2) {
    return Error(Code::kInvalidArgument, "channel {} has had more than {} actions and timers",
                 Quoted(type.name), kMostNames);
  }

  const auto kind_of = [&](const std::string& name) {
    StepKind*& kind = entry.kinds[name];
    if (kind == nullptr) kind = &executor_.AddStepKind(type.name, name, *type.join->lane);
    return kind;
  };
  for (const auto& [name, handler] : definition.actions)
    type.actions[name] = {handler, kind_of(name)};
  for (const auto& [name, period, handler] : definition.timers)
    type.timers.push_back({handler, kind_of(name), period});
  entry.type = std::make_shared<ChannelType>(std::move(type));
  ++version_;
  return absl::OkStatus();
}

void Catalog::SetCaps(const StringMap<int>& caps) {
  std::vector<std::pair<Lane*, int>> lanes;
  {
    const MutexLock lock(mu_);
    for (const auto& [name, entry] : channels_) {
      lanes.emplace_back(entry.type->join->lane,
                         caps.contains(name) ? caps.at(name) : entry.own_cap);
    }
  }
  for (const auto& [lane, cap] : lanes) executor_.SetCap(*lane, cap);
}

std::shared_ptr<const ChannelType> Catalog::Find(std::string_view name) const {
  const MutexLock lock(mu_);
  const auto found = channels_.find(name);
  return found == channels_.end() ? nullptr : found->second.type;
}

}  // namespace hawser
