#include "client/client.h"

#include <future>
#include <utility>

#include "base/logging.h"
#include "base/status.h"
#include "base/text.h"
#include "client/connection.h"
#include "client/dial.h"
#include "proto/topic.h"

namespace hawser::client {
namespace {

// A Protobuf string that is not UTF-8 would make the broker end the whole stream.
absl::Status RequireUtf8(std::string_view what, std::string_view text) {
  if (IsUtf8(text)) return absl::OkStatus();
  return Error(Code::kInvalidArgument, "{} {} is not UTF-8", what, Quoted(text));
}

absl::Status Validate(std::string_view topic, Headers headers) {
  HAWSER_RETURN_IF_ERROR(ValidateTopic(topic));
  for (const auto& [name, value] : headers) {
    HAWSER_RETURN_IF_ERROR(RequireUtf8("header name", name));
    HAWSER_RETURN_IF_ERROR(RequireUtf8("header value", value));
  }
  return absl::OkStatus();
}

absl::Status RequireOtherThread(const EventLoop& loop, std::string_view method) {
  if (!loop.IsCurrentThread()) return absl::OkStatus();
  return Error(Code::kFailedPrecondition,
               "{} blocks, so a callback cannot call it; call it from another thread", method);
}

// Calls `begin` with a callback, and unless that fails, waits for what the callback is given.
template <typename Result, typename Begin>
Result Await(const Begin& begin) {
  const auto promise = std::make_shared<std::promise<Result>>();
  std::future<Result> future = promise->get_future();
  HAWSER_RETURN_IF_ERROR(
      begin([promise](Result result) { promise->set_value(std::move(result)); }));
  return future.get();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Client>> Client::Connect(Options options) {
  HAWSER_RETURN_IF_ERROR(ValidateEndpoint(options.endpoint));
  std::unique_ptr<Client> client(new Client(std::move(options)));
  HAWSER_RETURN_IF_ERROR(client->connection_->Open());
  return client;
}

Client::Client(Options options) : connection_(std::make_unique<Connection>(std::move(options))) {}

Client::~Client() {
  HAWSER_CHECK(!connection_->loop().IsCurrentThread());
  Close();
}

absl::Status Client::Publish(std::string_view topic, std::string_view data, Headers headers,
                             PublishCallback done) {
  HAWSER_RETURN_IF_ERROR(Validate(topic, headers));
  Completion completion;
  if (done) {
    completion = [done = std::move(done)](const absl::Status& status, const v1::Reply& reply) {
      status.ok() ? done(FromProto(reply.position())) : done(status);
    };
  }
  return connection_->commands().Push(Publication(topic, data, headers), std::move(completion));
}

absl::Status Client::PublishWithKey(std::string_view key, std::string_view topic,
                                    std::string_view data, Headers headers, KeyedCallback done) {
  HAWSER_RETURN_IF_ERROR(Validate(topic, headers));
  HAWSER_RETURN_IF_ERROR(RequireUtf8("idempotency key", key));
  if (key.empty()) return absl::InvalidArgumentError("the idempotency key is empty");
  Completion completion;
  if (done) {
    completion = [done = std::move(done)](const absl::Status& status, const v1::Reply& reply) {
      status.ok() ? done(Published{FromProto(reply.position()), reply.duplicate()}) : done(status);
    };
  }
  return connection_->commands().Push(Publication(topic, data, headers, key),
                                      std::move(completion));
}

absl::Status Client::Flush() {
  HAWSER_RETURN_IF_ERROR(RequireOtherThread(connection_->loop(), "Flush"));
  return connection_->commands().Flush();
}

absl::StatusOr<SubscriptionId> Client::Subscribe(std::string_view pattern, Handlers handlers,
                                                 Start start, Presence presence) {
  HAWSER_RETURN_IF_ERROR(RequireOtherThread(connection_->loop(), "Subscribe"));
  HAWSER_RETURN_IF_ERROR(ValidatePattern(pattern));
  return Await<absl::StatusOr<SubscriptionId>>([&](auto done) {
    return connection_->Call([&] {
      connection_->subscriptions().Add(pattern, start, presence, std::move(handlers), done);
    });
  });
}

std::optional<Cursor> Client::CursorOf(SubscriptionId id) {
  std::optional<Cursor> cursor;
  connection_->Call([&] { cursor = connection_->subscriptions().CursorOf(id); }).IgnoreError();
  return cursor;
}

void Client::Unsubscribe(SubscriptionId id) {
  connection_->Call([&] { connection_->subscriptions().Remove(id); }).IgnoreError();
}

absl::Status Client::Join(JoinRequest request, Handlers handlers) {
  HAWSER_RETURN_IF_ERROR(RequireOtherThread(connection_->loop(), "Join"));
  HAWSER_RETURN_IF_ERROR(RequireUtf8("channel", request.channel));
  HAWSER_RETURN_IF_ERROR(RequireUtf8("handle", request.handle));
  for (const auto& [name, value] : request.params) {
    HAWSER_RETURN_IF_ERROR(RequireUtf8("param name", name));
    HAWSER_RETURN_IF_ERROR(RequireUtf8("param value", value));
  }
  if (request.handle.empty()) request.handle = request.channel;
  return Await<absl::Status>([&](auto done) {
    return connection_->Call(
        [&] { connection_->channels().Join(std::move(request), std::move(handlers), done); });
  });
}

absl::StatusOr<std::string> Client::Perform(std::string_view handle, std::string_view action,
                                            std::string_view data, const ActionOptions& options) {
  HAWSER_RETURN_IF_ERROR(RequireOtherThread(connection_->loop(), "Perform without a callback"));
  return Await<absl::StatusOr<std::string>>(
      [&](auto done) { return Perform(handle, action, data, done, options); });
}

absl::Status Client::Perform(std::string_view handle, std::string_view action,
                             std::string_view data, PerformCallback done,
                             const ActionOptions& options) {
  HAWSER_RETURN_IF_ERROR(RequireUtf8("handle", handle));
  HAWSER_RETURN_IF_ERROR(RequireUtf8("action", action));
  HAWSER_RETURN_IF_ERROR(RequireUtf8("traceparent", options.traceparent));
  HAWSER_RETURN_IF_ERROR(RequireUtf8("idempotency key", options.idempotency_key));
  v1::Command command;
  if (!options.traceparent.empty()) command.set_traceparent(options.traceparent);
  command.mutable_perform()->set_handle(std::string(handle));
  command.mutable_perform()->set_action(std::string(action));
  command.mutable_perform()->set_data(std::string(data));
  if (!options.idempotency_key.empty())
    command.mutable_perform()->set_idempotency_key(options.idempotency_key);
  return connection_->commands().Push(
      command, [done = std::move(done)](const absl::Status& status, const v1::Reply& reply) {
        if (done) status.ok() ? done(reply.data()) : done(status);
      });
}

void Client::Leave(std::string_view handle) {
  connection_->Call([&] { connection_->channels().Leave(handle); }).IgnoreError();
}

void Client::Close() { connection_->Close(); }

PublishCounts Client::publish_counts() const { return connection_->commands().publish_counts(); }

size_t Client::max_message_size() const { return connection_->commands().limits().message_size; }

}  // namespace hawser::client
