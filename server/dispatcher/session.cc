#include "server/dispatcher/session.h"

#include <utility>

#include "base/status.h"
#include "base/text.h"
#include "hawser/v1/broker.pb.h"
#include "proto/topic.h"
#include "proto/traceparent.h"
#include "server/dispatcher/connection.h"
#include "server/dispatcher/instance.h"

namespace hawser {
namespace {

constexpr size_t kMaxHandleSize = 255;
// How much of one connection's publishing may overlap in the backplane.
constexpr size_t kMostOutstanding = 4 * kMiB;

Start StartOf(const v1::Subscribe& subscribe) {
  if (subscribe.has_since()) return Position{subscribe.since().epoch(), subscribe.since().offset()};
  if (subscribe.start_case() == v1::Subscribe::kLast) return Last{subscribe.last()};
  return FromNow();
}

}  // namespace

void Session::Begin(std::string identity, Grants grants) {
  identity_ = std::move(identity);
  grants_ = std::move(grants);
}

uint64_t Session::End() {
  prepared_.reset();
  return sequence_;
}

void Session::BeginFrame(Time arrival) {
  rate_limit_.Advance(arrival, connection_.dispatcher().options().max_command_rate);
}

bool Session::MustWaitBefore(const v1::Command* command) {
  const Backplane& backplane = connection_.dispatcher().backplane();
  const size_t outstanding = connection_.outstanding().bytes();
  if (command == nullptr)
    return outstanding > kMostOutstanding || (outstanding > 0 && backplane.congested());
  if (outstanding > 0) return true;
  if (command->has_subscribe()) return !prepared_ && !backplane.immediate();
  if (Instance* callee = RemoteCallee(*command); callee != nullptr && turn_ == nullptr) {
    if (!callee->turnstile().TryEnter()) return true;
    turn_ = callee->shared_from_this();
  }
  return false;
}

void Session::WaitBefore(const v1::Command* command) {
  if (command != nullptr && connection_.outstanding().bytes() == 0) {
    if (Instance* callee = RemoteCallee(*command); callee != nullptr && turn_ == nullptr) {
      turn_ = callee->shared_from_this();
      return connection_.Enter(callee->turnstile());
    }
    if (command->has_subscribe() && !prepared_) Prepare(command->subscribe());
  }
  connection_.AfterOutstanding([](const absl::Status& /*already_reported*/) {});
}

void Session::Prepare(const v1::Subscribe& subscribe) {
  absl::StatusOr<Lease>& lease = prepared_.emplace(Allow(subscribe));
  if (!lease.ok()) return;
  lease = Together(*std::move(lease),
                   connection_.dispatcher().backplane().Listen(
                       subscribe.topic(), StartOf(subscribe),
                       [ticket = connection_.BeginOutstanding(0)]() mutable { ticket.reset(); }));
}

void Session::EndTurn() {
  if (turn_ != nullptr) std::exchange(turn_, nullptr)->turnstile().Leave();
}

void Session::Run(const v1::Command& command, Attempt attempt) {
  events::Reply reply{.id = command.id(), .sequence = ++sequence_, .status = CheckTrace(attempt)};
  absl::StatusOr<std::string> data =
      reply.status.ok() ? Execute(command, attempt, reply) : reply.status;
  prepared_.reset();
  if (command.has_subscribe() && data.ok()) return connection_.Record(attempt, absl::OkStatus());
  reply.status = data.status();
  EndTurn();
  // The reply waits for the handler's broadcasts. A join or a leave stands even if one fails.
  connection_.AfterOutstanding(
      [this, attempt = std::move(attempt), reply = std::move(reply), data = std::move(data),
       is_action = command.has_perform()](const absl::Status& broadcasts) mutable {
        if (is_action) reply.status.Update(broadcasts);
        if (reply.status.ok()) reply.data = *data;
        connection_.Record(attempt, reply.status);
        if (reply.wanted()) connection_.outbox().Send(events::Encode(reply));
      });
}

absl::StatusOr<std::string> Session::Execute(const v1::Command& command, const Attempt& attempt,
                                             const events::Reply& reply) {
  switch (command.kind_case()) {
    case v1::Command::kPerform:
      return Perform(command.perform(), attempt);
    case v1::Command::kSubscribe:
      HAWSER_RETURN_IF_ERROR(Subscribe(command.subscribe(), reply));
      break;
    case v1::Command::kUnsubscribe:
      HAWSER_RETURN_IF_ERROR(ValidatePattern(command.unsubscribe().topic()));
      connection_.subscriber().Remove(subscriptions_, command.unsubscribe().topic());
      break;
    case v1::Command::kJoin:
      HAWSER_RETURN_IF_ERROR(Join(command.join(), attempt));
      break;
    case v1::Command::kLeave:
      HAWSER_RETURN_IF_ERROR(Leave(command.leave().handle(), attempt));
      break;
    default:
      return absl::InvalidArgumentError(
          "the command is empty, or of a kind that this version of the broker does not know");
  }
  return std::string();
}

Action& Session::ActionOf(const v1::Command& command) const {
  Catalog& catalog = connection_.dispatcher().catalog();
  if (command.has_subscribe()) return catalog.subscribe;
  if (command.has_unsubscribe()) return catalog.unsubscribe;
  if (command.has_join()) {
    if (const auto type = catalog.Find(command.join().channel())) return *type->join;
  } else if (command.has_leave()) {
    if (const Instance* instance = Find(command.leave().handle())) return *instance->type().leave;
  } else if (Instance* instance = Find(command.perform().handle())) {
    if (const auto* method = instance->FindAction(command.perform().action())) {
      return *method->action;
    }
  }
  return catalog.unknown;
}

absl::Status Session::CheckTrace(Attempt& attempt) {
  if (attempt.traceparent.empty()) return absl::OkStatus();
  absl::Status status = ValidateTraceparent(attempt.traceparent);
  if (!status.ok()) attempt.traceparent.clear();
  return status;
}

absl::Status Session::CheckRate() {
  if (rate_limit_.Take()) return absl::OkStatus();
  return Limit("max-command-rate")
      .Exceeded("this connection sends more than {} commands a second",
                connection_.dispatcher().options().max_command_rate);
}

absl::Status Session::CheckParams(const v1::Join& join) const {
  const Options& options = connection_.dispatcher().options();
  if (join.params_size() > options.max_params) {
    return Limit("max-params")
        .Exceeded("the join has {} params; the limit is {}", join.params_size(),
                  options.max_params);
  }
  size_t size = 0;
  for (const auto& [name, value] : join.params()) size += name.size() + value.size();
  if (size <= options.max_params_size) return absl::OkStatus();
  return Limit("max-params-size")
      .Exceeded("the join's params have {} bytes; the limit is {}", size, options.max_params_size);
}

absl::StatusOr<Lease> Session::Allow(const v1::Subscribe& subscribe) {
  HAWSER_RETURN_IF_ERROR(CheckRate());
  HAWSER_RETURN_IF_ERROR(
      connection_.dispatcher().gatekeeper().CheckSubscribe(subscribe.topic(), grants_));
  if (!v1::Presence_IsValid(subscribe.presence()) ||
      (subscribe.presence() != v1::PRESENCE_UNSPECIFIED && HasWildcard(subscribe.topic()))) {
    return absl::InvalidArgumentError("presence is JOIN or WATCH, and only on a literal topic");
  }
  return connection_.Reserve(subscriptions_, subscribe.topic(),
                             static_cast<Presence>(subscribe.presence()));
}

absl::Status Session::Subscribe(const v1::Subscribe& subscribe, events::Reply reply) {
  absl::StatusOr<Lease> lease =
      prepared_ ? *std::exchange(prepared_, std::nullopt) : Allow(subscribe);
  HAWSER_RETURN_IF_ERROR(lease.status());
  const auto confirm = [&](std::optional<Position> from, uint64_t head) {
    reply.position = from;
    reply.head = head;
    return reply.wanted() ? events::Encode(reply) : Bytes();
  };
  HAWSER_RETURN_IF_ERROR(
      connection_.subscriber().Add(subscriptions_, subscribe.topic(), StartOf(subscribe), confirm));
  connection_.Attach(subscriptions_, subscribe.topic(), static_cast<Presence>(subscribe.presence()),
                     *std::move(lease));
  // A reload may have taken the grant away meanwhile, and not yet have seen this subscription.
  if (!connection_.dispatcher().gatekeeper().CheckSubscribe(subscribe.topic(), grants_).ok()) {
    connection_.ReviewGrants();
  }
  return absl::OkStatus();
}

bool Session::HasLostAGrant() const {
  return connection_.subscriber().AnyOf(subscriptions_, [&](std::string_view topic) {
    return !connection_.dispatcher().gatekeeper().CheckSubscribe(topic, grants_).ok();
  });
}

absl::Status Session::Join(const v1::Join& join, const Attempt& attempt) {
  HAWSER_RETURN_IF_ERROR(CheckRate());
  HAWSER_RETURN_IF_ERROR(Gatekeeper::CheckJoin(join.channel(), grants_));
  HAWSER_RETURN_IF_ERROR(CheckParams(join));
  Dispatcher& dispatcher = connection_.dispatcher();
  const std::shared_ptr<const ChannelType> type = dispatcher.catalog().Find(join.channel());
  if (type == nullptr)
    return Error(Code::kNotFound, "there is no channel {}", Quoted(join.channel()));
  const std::string& handle = join.handle().empty() ? join.channel() : join.handle();
  if (handle.size() > kMaxHandleSize) {
    return Error(Code::kInvalidArgument, "handle {} has over {} bytes", Quoted(handle),
                 kMaxHandleSize);
  }
  if (instances_.contains(handle)) {
    return Error(Code::kAlreadyExists, "handle {} is in use; leave it, or join with another handle",
                 Quoted(handle));
  }
  if (std::cmp_greater_equal(instances_.size(), dispatcher.options().max_channels)) {
    return Limit("max-channels")
        .Exceeded("this connection already has {} channel instances", instances_.size());
  }
  auto instance = std::make_shared<Instance>(connection_, type, handle, identity_);
  HAWSER_RETURN_IF_ERROR(instance->Join(join, attempt));
  instances_.emplace(handle, std::move(instance));
  return absl::OkStatus();
}

absl::StatusOr<std::string> Session::Perform(const v1::Perform& perform, const Attempt& attempt) {
  HAWSER_RETURN_IF_ERROR(CheckRate());
  Instance* instance = Find(perform.handle());
  if (instance == nullptr) {
    return Error(Code::kNotFound, "nothing is joined under handle {}; join the channel first",
                 Quoted(perform.handle()));
  }
  const ChannelType::Method* method = instance->FindAction(perform.action());
  if (method == nullptr) {
    return Error(Code::kNotFound, "channel {} has no action {}", Quoted(instance->type().name),
                 Quoted(perform.action()));
  }
  HAWSER_RETURN_IF_ERROR(connection_.dispatcher().gatekeeper().CheckSize(perform.data().size()));
  absl::StatusOr<std::string> result = instance->Call(*method, perform.data(), attempt);
  if (result.ok())
    HAWSER_RETURN_IF_ERROR(connection_.dispatcher().gatekeeper().CheckSize(result->size()));
  return result;
}

absl::Status Session::Leave(const std::string& handle, const Attempt& attempt) {
  const auto entry = instances_.extract(handle);
  return entry ? entry.mapped()->Leave(attempt) : absl::OkStatus();
}

bool Session::LeaveOne(Lease until_left) {
  if (instances_.empty()) return false;
  const std::shared_ptr<Instance> instance =
      std::move(instances_.extract(instances_.begin()).mapped());
  if (instance->type().remote) {
    instance->LeaveAside(std::move(until_left));
  } else {
    instance->LeaveUnasked();
  }
  return true;
}

Action* Session::NextToLeave() const {
  if (instances_.empty()) return nullptr;
  const ChannelType& type = instances_.begin()->second->type();
  return type.remote ? nullptr : type.leave;
}

Instance* Session::Find(std::string_view handle) const {
  const auto found = instances_.find(handle);
  return found == instances_.end() ? nullptr : found->second.get();
}

Instance* Session::RemoteCallee(const v1::Command& command) const {
  Instance* callee = command.has_perform() ? Find(command.perform().handle())
                     : command.has_leave() ? Find(command.leave().handle())
                                           : nullptr;
  return callee != nullptr && callee->type().remote ? callee : nullptr;
}

}  // namespace hawser
