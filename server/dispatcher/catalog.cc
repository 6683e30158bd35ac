#include "server/dispatcher/catalog.h"

#include <exception>

#include "base/log.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/topic.h"

namespace hawser {
namespace {

constexpr const char* kBuiltIn = "broker";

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

Catalog::Catalog(Executor& executor)
    : publish(executor.AddAction(kBuiltIn, "publish", executor.built_in_lane())),
      subscribe(executor.AddAction(kBuiltIn, "subscribe", executor.built_in_lane())),
      unsubscribe(executor.AddAction(kBuiltIn, "unsubscribe", executor.built_in_lane())),
      authenticate(executor.AddAction(kBuiltIn, "authenticate", executor.built_in_lane())),
      connect(executor.AddAction(kBuiltIn, "connect", executor.handler_lane())),
      close(executor.AddAction(kBuiltIn, "close", executor.built_in_lane())),
      unknown(executor.AddAction(kBuiltIn, "unknown", executor.built_in_lane())),
      executor_(executor) {}

absl::Status Catalog::Add(const ChannelDefinition& definition) {
  StringSet taken = {kBuiltIn};
  for (const auto& [name, type] : channels_) taken.insert(name);
  HAWSER_RETURN_IF_ERROR(ClaimName(definition.name, "channel", taken));

  Lane& lane = definition.max_workers > 0 ? executor_.AddLane(definition.max_workers)
                                          : executor_.handler_lane();
  const auto account = [&](const std::string& name) {
    return &executor_.AddAction(definition.name, name, lane);
  };
  auto type = std::make_unique<ChannelType>(
      ChannelType{definition.name, definition.create, account("joined"), account("left")});
  taken = {type->join->name, type->leave->name};
  for (const auto& [name, handler] : definition.actions) {
    HAWSER_RETURN_IF_ERROR(ClaimName(name, "action", taken));
    type->actions[name] = {handler, account(name)};
  }
  for (const auto& [name, period, handler] : definition.timers) {
    HAWSER_RETURN_IF_ERROR(ClaimName(name, "timer", taken));
    if (period <= Duration::zero()) {
      return Error(Code::kInvalidArgument, "timer {} needs a period above zero", Quoted(name));
    }
    type->timers.push_back({handler, account(name), period});
  }
  channels_[definition.name] = std::move(type);
  return absl::OkStatus();
}

const ChannelType* Catalog::Find(std::string_view name) const {
  const auto found = channels_.find(name);
  return found == channels_.end() ? nullptr : found->second.get();
}

absl::Status Guarded(const Action& action, absl::FunctionRef<absl::Status()> code) {
  std::string what = "something that is not a std::exception";
  try {
    return code();
  } catch (const std::exception& exception) {
    what = exception.what();
  } catch (...) {
  }
  Log(LogLevel::kError, "{}#{} threw: {}", action.channel, action.name, what);
  return Error(Code::kInternal, "{}#{} threw an exception; the broker's log has it", action.channel,
               action.name);
}

}  // namespace hawser
