#include "client/channels.h"

#include <utility>

#include "base/status.h"
#include "base/text.h"
#include "client/codec.h"

namespace hawser::client {

void Channels::Join(JoinRequest request, Handlers handlers, Callback done) {
  if (instances_.contains(request.handle)) {
    return done(Error(Code::kAlreadyExists, "handle {} is in use; leave it or choose another",
                      Quoted(request.handle)));
  }
  const auto instance = std::make_shared<Instance>();
  instance->request = std::move(request);
  instance->listener = std::make_shared<Listener>(std::move(handlers));
  // A channel may transmit and stream before its Join is answered.
  instances_[instance->request.handle] = instance;

  auto on_reply = [this, instance, done](const absl::Status& status, const v1::Reply&) {
    instance->state = Instance::kJoined;
    if (!status.ok()) Forget(*instance);
    done(status);
  };
  commands_.Submit({JoinCommand(*instance), std::move(on_reply)});
}

void Channels::Leave(std::string_view handle) {
  const auto found = instances_.find(handle);
  if (found == instances_.end()) return;
  const std::shared_ptr<Instance> instance = found->second;
  Forget(*instance);

  const std::string& name = instance->request.handle;
  v1::Command command;
  command.mutable_leave()->set_handle(name);
  ++leaving_[name];
  commands_.Submit({std::move(command), [this, name](const absl::Status&, const v1::Reply&) {
                      if (--leaving_[name] == 0) leaving_.erase(name);
                    }});
}

void Channels::Lose() {
  for (const auto& [handle, instance] : instances_) {
    if (instance->state != Instance::kNew) instance->state = Instance::kAway;
  }
}

std::vector<Request> Channels::Restore() {
  std::vector<Request> requests;
  for (const auto& [handle, instance] : instances_) {
    if (instance->state != Instance::kAway) continue;
    instance->state = Instance::kRejoining;
    instance->awaited = instance->topics;
    auto on_reply = [this, rejoined = instance](const absl::Status& status,
                                                const v1::Reply& reply) {
      OnRejoined(*rejoined, status, reply);
    };
    requests.push_back({JoinCommand(*instance), std::move(on_reply)});
  }
  return requests;
}

void Channels::OnTransmission(const v1::Transmission& transmission) {
  if (const auto instance = Addressee(transmission.handle())) {
    instance->listener->OnTransmission(transmission.data());
  }
}

void Channels::OnStreamChange(const v1::StreamChange& change) {
  const auto instance = Addressee(change.handle());
  if (instance == nullptr) return;
  instance->awaited.erase(change.topic());
  if (change.stopped() && instance->state == Instance::kRejoining) {
    instance->awaited.insert(change.topic());  // If the join is failing, the next needs the cursor.
  } else if (change.stopped()) {
    instance->topics.erase(change.topic());
    router_.Remove(change.topic(), instance->listener);
  } else if (instance->topics.insert(change.topic()).second) {
    router_.Add(change.topic(), instance->listener, FromProto(change.position()));
  }
}

void Channels::OnRevoked(std::string_view handle, const absl::Status& cause) {
  if (const auto instance = Addressee(handle)) End(*instance, cause);
}

void Channels::EndAll(const absl::Status& cause) {
  while (!instances_.empty()) {
    const std::shared_ptr<Instance> instance = instances_.begin()->second;
    End(*instance, cause);
  }
}

v1::Command Channels::JoinCommand(const Instance& instance) const {
  v1::Command command;
  v1::Join& join = *command.mutable_join();
  join.set_channel(instance.request.channel);
  join.set_handle(instance.request.handle);
  for (const auto& [name, value] : instance.request.params) (*join.mutable_params())[name] = value;
  for (const std::string& topic : instance.topics) {
    (*join.mutable_since())[topic] = ToProto(router_.cursor(topic));
  }
  return command;
}

void Channels::OnRejoined(Instance& instance, const absl::Status& status, const v1::Reply& reply) {
  if (timer_.Retry(status, reply)) {
    instance.state = Instance::kAway;
    return;
  }
  if (!status.ok()) return End(instance, status);
  timer_.Progressed();
  instance.state = Instance::kJoined;
  for (const std::string& topic : std::exchange(instance.awaited, {})) {
    instance.topics.erase(topic);
    router_.Remove(topic, instance.listener);
    instance.listener->OnGap(topic);
  }
}

std::shared_ptr<Channels::Instance> Channels::Addressee(std::string_view handle) const {
  const auto found = instances_.find(handle);
  return found == instances_.end() || leaving_.contains(handle) ? nullptr : found->second;
}

void Channels::End(Instance& instance, const absl::Status& cause) {
  instance.listener->End(cause);
  Forget(instance);
}

void Channels::Forget(Instance& instance) {
  const auto found = instances_.find(instance.request.handle);
  if (found == instances_.end() || found->second.get() != &instance) return;
  instance.listener->Mute();
  for (const std::string& topic : instance.topics) router_.Remove(topic, instance.listener);
  instances_.erase(found);
}

}  // namespace hawser::client
