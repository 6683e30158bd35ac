#include "server/dispatcher/session.h"

#include <utility>

#include "base/status.h"
#include "base/text.h"
#include "hawser/v1/broker.pb.h"
#include "proto/topic.h"
#include "server/dispatcher/connection.h"
#include "server/dispatcher/instance.h"

namespace hawser {
namespace {

constexpr size_t kMaxHandleSize = 255;
// Replies to publishes are sent on once they take this much.
constexpr size_t kReplyBatchSize = 64 * kKiB;

Start StartOf(const v1::Subscribe& subscribe) {
  if (subscribe.has_since()) return Position{subscribe.since().epoch(), subscribe.since().offset()};
  if (subscribe.start_case() == v1::Subscribe::kLast) return Last{subscribe.last()};
  return FromNow();
}

}  // namespace

Session::Session(Connection& connection)
    : connection_(connection), rate_limit_(connection.dispatcher().options().max_command_rate) {}

void Session::Begin(std::string identity, Grants grants) {
  identity_ = std::move(identity);
  grants_ = std::move(grants);
}

void Session::Publish(std::span<const Publication> publications) {
  Dispatcher& dispatcher = connection_.dispatcher();
  const Gatekeeper& gatekeeper = dispatcher.gatekeeper();
  const Time now = Clock::now();
  Wakeups wakeups;
  std::string replies;
  const auto send_replies = [&](size_t at_least) {
    if (replies.size() < at_least) return;
    connection_.outbox().Send(Bytes::Copy(replies), wakeups);
    replies.clear();
  };

  while (!publications.empty()) {
    const Publication& first = publications.front();
    absl::Status status = CheckRate();
    status.Update(Gatekeeper::CheckPublish(first.topic, grants_));
    status.Update(gatekeeper.CheckFit(first));
    size_t count = 1;
    if (status.ok()) {
      while (count < publications.size() && publications[count].SameTopic(first) &&
             gatekeeper.Fits(publications[count]) && rate_limit_.Take()) {
        ++count;
      }
      if (count + 1 < publications.size())
        dispatcher.hub().Anticipate(publications[count + 1].topic);
      Position position =
          dispatcher.hub().Publish(publications.first(count), identity_, now, wakeups);
      for (const Publication& publication : publications.first(count)) {
        ++sequence_;
        if (publication.command_id != 0) {
          AppendReply({publication.command_id, sequence_, {}, position}, replies);
        }
        ++position.offset;
      }
    } else {
      AppendReply({first.command_id, ++sequence_, status}, replies);
    }
    publications = publications.subspan(count);
    send_replies(kReplyBatchSize);
  }
  send_replies(1);
}

void Session::Run(const v1::Command& command) {
  events::Reply reply{.id = command.id(), .sequence = ++sequence_};
  absl::StatusOr<std::string> result;
  switch (command.kind_case()) {
    case v1::Command::kSubscribe:
      reply.status = Subscribe(command.subscribe(), reply);
      if (reply.status.ok()) return;
      break;
    case v1::Command::kUnsubscribe:
      reply.status = ValidatePattern(command.unsubscribe().topic());
      connection_.subscriber().Remove(subscriptions_, command.unsubscribe().topic());
      break;
    case v1::Command::kJoin:
      reply.status = Join(command.join());
      break;
    case v1::Command::kPerform:
      result = Perform(command.perform());
      reply.status = result.status();
      if (result.ok()) reply.data = *result;
      break;
    case v1::Command::kLeave:
      reply.status = Leave(command.leave().handle());
      break;
    default:
      reply.status = absl::InvalidArgumentError(
          "the command is empty, or of a kind that this version of the broker does not know");
  }
  if (!reply.wanted()) return;
  std::string encoded;
  AppendReply(reply, encoded);
  connection_.outbox().Send(Bytes::Copy(encoded));
}

Action& Session::ActionOf(const v1::Command& command) const {
  Catalog& catalog = connection_.dispatcher().catalog();
  if (command.has_subscribe()) return catalog.subscribe;
  if (command.has_unsubscribe()) return catalog.unsubscribe;
  if (command.has_join()) {
    if (const ChannelType* type = catalog.Find(command.join().channel())) return *type->join;
  } else if (command.has_leave()) {
    if (const Instance* instance = Find(command.leave().handle())) return *instance->type().leave;
  } else if (const Instance* instance = Find(command.perform().handle())) {
    if (const auto* method = instance->type().FindAction(command.perform().action())) {
      return *method->action;
    }
  }
  return catalog.unknown;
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

absl::Status Session::Subscribe(const v1::Subscribe& subscribe, events::Reply reply) {
  HAWSER_RETURN_IF_ERROR(CheckRate());
  HAWSER_RETURN_IF_ERROR(Gatekeeper::CheckSubscribe(subscribe.topic(), grants_));
  return connection_.subscriber().Add(subscriptions_, subscribe.topic(), StartOf(subscribe),
                                      [&](std::optional<Position> from, uint64_t head) {
                                        reply.position = from;
                                        reply.head = head;
                                        return reply.wanted() ? events::Encode(reply) : Bytes();
                                      });
}

absl::Status Session::Join(const v1::Join& join) {
  HAWSER_RETURN_IF_ERROR(CheckRate());
  HAWSER_RETURN_IF_ERROR(Gatekeeper::CheckJoin(join.channel(), grants_));
  HAWSER_RETURN_IF_ERROR(CheckParams(join));
  Dispatcher& dispatcher = connection_.dispatcher();
  const ChannelType* type = dispatcher.catalog().Find(join.channel());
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
  auto instance = std::make_shared<Instance>(connection_, *type, handle, identity_);
  HAWSER_RETURN_IF_ERROR(instance->Join(join));
  instances_.emplace(handle, std::move(instance));
  return absl::OkStatus();
}

absl::StatusOr<std::string> Session::Perform(const v1::Perform& perform) {
  HAWSER_RETURN_IF_ERROR(CheckRate());
  Instance* instance = Find(perform.handle());
  if (instance == nullptr) {
    return Error(Code::kNotFound, "nothing is joined under handle {}; join the channel first",
                 Quoted(perform.handle()));
  }
  const ChannelType::Method* method = instance->type().FindAction(perform.action());
  if (method == nullptr) {
    return Error(Code::kNotFound, "channel {} has no action {}", Quoted(instance->type().name),
                 Quoted(perform.action()));
  }
  HAWSER_RETURN_IF_ERROR(connection_.dispatcher().gatekeeper().CheckSize(perform.data().size()));
  absl::StatusOr<std::string> result = instance->Call(*method, perform.data());
  if (result.ok())
    HAWSER_RETURN_IF_ERROR(connection_.dispatcher().gatekeeper().CheckSize(result->size()));
  return result;
}

absl::Status Session::Leave(const std::string& handle) {
  const auto entry = instances_.extract(handle);
  return entry ? entry.mapped()->Leave() : absl::OkStatus();
}

bool Session::LeaveOne() {
  if (instances_.empty()) return false;
  const absl::Status status = instances_.extract(instances_.begin()).mapped()->Leave();
  if (!status.ok()) connection_.dispatcher().CountError(status);
  return true;
}

Action* Session::NextToLeave() const {
  return instances_.empty() ? nullptr : instances_.begin()->second->type().leave;
}

Instance* Session::Find(std::string_view handle) const {
  const auto found = instances_.find(handle);
  return found == instances_.end() ? nullptr : found->second.get();
}

void Session::AppendReply(const events::Reply& reply, std::string& replies) {
  if (!reply.status.ok()) connection_.dispatcher().CountError(reply.status);
  events::Append(reply, replies);
}

}  // namespace hawser
