#include "server/channel/instances.h"

#include <utility>

#include "base/status.h"
#include "base/text.h"

namespace hawser {
namespace {

constexpr size_t kMaxHandleSize = 255;

}  // namespace

absl::Status Instances::Join(const commands::Join& join, const Attempt& attempt) {
  HAWSER_RETURN_IF_ERROR(CheckParams(join));
  std::shared_ptr<const ChannelType> type = parts_.catalog.Find(join.channel);
  if (type == nullptr)
    return Error(Code::kNotFound, "there is no channel {}", Quoted(join.channel));
  const std::string& handle = join.handle.empty() ? join.channel : join.handle;
  if (handle.size() > kMaxHandleSize) {
    return Error(Code::kInvalidArgument, "handle {} has over {} bytes", Quoted(handle),
                 kMaxHandleSize);
  }
  if (by_handle_.contains(handle)) {
    return Error(Code::kAlreadyExists, "handle {} is in use; leave it, or join with another handle",
                 Quoted(handle));
  }
  if (std::cmp_greater_equal(by_handle_.size(), parts_.options->max_channels)) {
    return Limit("max-channels")
        .Exceeded("this connection already has {} channel instances", by_handle_.size());
  }
  auto instance = std::make_shared<Instance>(parts_, caller_, std::move(type), handle);
  HAWSER_RETURN_IF_ERROR(instance->Join(join, attempt));
  Keep(std::move(instance));
  return absl::OkStatus();
}

void Instances::Keep(std::shared_ptr<Instance> instance) {
  if (instance->joined()) {
    by_handle_.emplace(instance->handle(), instance);
  } else {
    parked_ = std::move(instance);
  }
}

absl::StatusOr<std::string> Instances::Resume() {
  std::shared_ptr<Instance> instance = std::move(parked_);
  const bool joining = !instance->joined();
  absl::StatusOr<std::string> result = instance->Resume();
  if (joining && result.ok()) {
    Keep(std::move(instance));
  } else if (instance->parked()) {
    parked_ = std::move(instance);
  }
  return result;
}

absl::Status Instances::CheckParams(const commands::Join& join) const {
  const Options& options = *parts_.options;
  if (std::cmp_greater(join.params.size(), options.max_params)) {
    return Limit("max-params")
        .Exceeded("the join has {} params; the limit is {}", join.params.size(),
                  options.max_params);
  }
  size_t size = 0;
  for (const auto& [name, value] : join.params) size += name.size() + value.size();
  if (size <= options.max_params_size) return absl::OkStatus();
  return Limit("max-params-size")
      .Exceeded("the join's params have {} bytes; the limit is {}", size, options.max_params_size);
}

absl::StatusOr<std::string> Instances::Perform(const commands::Perform& perform,
                                               const Attempt& attempt) {
  Instance* instance = Find(perform.handle);
  if (instance == nullptr) {
    return Error(Code::kNotFound, "nothing is joined under handle {}; join the channel first",
                 Quoted(perform.handle));
  }
  const ChannelType::Method* method = instance->FindAction(perform.action);
  if (method == nullptr) {
    return Error(Code::kNotFound, "channel {} has no action {}", Quoted(instance->type().name),
                 Quoted(perform.action));
  }
  HAWSER_RETURN_IF_ERROR(CheckDataSize(perform.data.size(), *parts_.options));
  absl::StatusOr<std::string> result = instance->Call(*method, perform.data, attempt, perform.key);
  if (instance->parked()) parked_ = instance->shared_from_this();
  if (result.ok()) HAWSER_RETURN_IF_ERROR(CheckDataSize(result->size(), *parts_.options));
  return result;
}

absl::Status Instances::Leave(const commands::Leave& leave, const Attempt& attempt) {
  const auto entry = by_handle_.extract(leave.handle);
  return entry ? entry.mapped()->Leave(attempt) : absl::OkStatus();
}

StepKind* Instances::KindOf(const Command& command) const {
  if (const auto* join = command.As<commands::Join>()) {
    const auto type = parts_.catalog.Find(join->channel);
    return type == nullptr ? nullptr : type->join;
  }
  Instance* callee = CalleeOf(command);
  if (callee == nullptr) return nullptr;
  const auto* perform = command.As<commands::Perform>();
  if (perform == nullptr) return callee->type().leave;
  const ChannelType::Method* method = callee->FindAction(perform->action);
  return method == nullptr ? nullptr : method->kind;
}

bool Instances::TryEnterFor(const Command& command) {
  Instance* callee = entered_ == nullptr ? CalleeOf(command) : nullptr;
  if (callee == nullptr || !callee->type().remote) return true;
  if (!callee->turnstile().TryEnter()) return false;
  entered_ = callee->shared_from_this();
  return true;
}

void Instances::EnterFor(const Command& command, absl::AnyInvocable<void()> entered) {
  entered_ = CalleeOf(command)->shared_from_this();
  entered_->turnstile().Enter(std::move(entered));
}

void Instances::ExitTurnstile() {
  if (entered_ != nullptr) std::exchange(entered_, nullptr)->turnstile().Leave();
}

void Instances::ForEach(absl::FunctionRef<void(Instance&)> visit) {
  for (const auto& [handle, instance] : by_handle_) visit(*instance);
}

StepKind* Instances::KindOfEviction(std::string_view handle) const {
  const Instance* instance = Find(handle);
  return instance == nullptr || instance->type().remote ? nullptr : instance->type().leave;
}

bool Instances::Evict(std::string_view handle, Lease until_left) {
  const auto found = by_handle_.find(handle);
  if (found == by_handle_.end()) return false;
  const std::shared_ptr<Instance> instance = std::move(by_handle_.extract(found).mapped());
  if (instance->type().remote) {
    instance->LeaveAside(std::move(until_left));
  } else {
    instance->LeaveUnasked();
  }
  return true;
}

Instance* Instances::Find(std::string_view handle) const {
  const auto found = by_handle_.find(handle);
  return found == by_handle_.end() ? nullptr : found->second.get();
}

Instance* Instances::CalleeOf(const Command& command) const {
  if (const auto* perform = command.As<commands::Perform>()) return Find(perform->handle);
  if (const auto* leave = command.As<commands::Leave>()) return Find(leave->handle);
  return nullptr;
}

}  // namespace hawser
