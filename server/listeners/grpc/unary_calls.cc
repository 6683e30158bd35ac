#include "server/listeners/grpc/unary_calls.h"

#include <optional>

#include "server/codec/protobuf/parse.h"
#include "server/codec/protobuf/render.h"
#include "server/listeners/grpc/convert.h"

namespace hawser {
namespace {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

// A call that starts with one request. `Self` has Await, and Serve for when that has come.
template <typename Self>
class RequestCall : public Call {
 public:
  RequestCall(Services& services, IoLoop& loop) : services_(services), loop_(loop) {}

 protected:
  Services& services_;
  IoLoop& loop_;
  grpc::ServerContext context_;
  grpc::ByteBuffer request_;
  std::shared_ptr<SocketAccount> socket_;
  Operation started_{this, [this](bool ok) {
                       if (!ok) return;
                       loop_.Add(std::make_unique<Self>(services_, loop_));
                       socket_ = services_.Register(context_);
                       socket_->Received(request_.Length());
                       static_cast<Self*>(this)->Serve();
                     }};
  Operation finished_{this, [](bool /*ok*/) {}};
};

class PublishCall final : public RequestCall<PublishCall> {
 public:
  using RequestCall::RequestCall;

  void Await() override {
    services_.broker.RequestPublish(&context_, &request_, &responder_, loop_.queue(), loop_.queue(),
                                    Begin(started_));
  }

  void Serve() {
    services_.dispatcher.Publish(
        HandshakeOf(context_),
        [&] { return protobuf::ParsePublishRequest(TakeBytes(request_), services_.options); },
        [this, tag = Begin(finished_)](absl::StatusOr<PublishOutcome> outcome) {
          if (outcome.ok()) {
            responder_.Finish(ToBuffer(protobuf::RenderPublishResponse(*outcome)), grpc::Status::OK,
                              tag);
          } else {
            responder_.FinishWithError(ToGrpc(outcome.status()), tag);
          }
        });
  }

 private:
  grpc::ServerAsyncResponseWriter<grpc::ByteBuffer> responder_{&context_};
};

// True if the request asks about the whole server, or about the one service on it.
bool AsksAboutBroker(grpc::ByteBuffer& bytes) {
  HealthCheckRequest request;
  return request.ParseFromString(std::string(TakeBytes(bytes).view())) &&
         (request.service().empty() || request.service() == v1::Broker::service_full_name());
}

HealthCheckResponse::ServingStatus HealthOf(const Dispatcher& dispatcher) {
  return dispatcher.accepting() ? HealthCheckResponse::SERVING : HealthCheckResponse::NOT_SERVING;
}

grpc::ByteBuffer Encode(HealthCheckResponse::ServingStatus status) {
  HealthCheckResponse response;
  response.set_status(status);
  return ToBuffer(Bytes::Copy(response.SerializeAsString()));
}

class CheckCall final : public RequestCall<CheckCall> {
 public:
  using RequestCall::RequestCall;

  void Await() override {
    services_.health.RequestCheck(&context_, &request_, &responder_, loop_.queue(), loop_.queue(),
                                  Begin(started_));
  }

  void Serve() {
    if (AsksAboutBroker(request_)) {
      responder_.Finish(Encode(HealthOf(services_.dispatcher)), grpc::Status::OK, Begin(finished_));
    } else {
      responder_.FinishWithError({grpc::NOT_FOUND, "unknown service"}, Begin(finished_));
    }
  }

 private:
  grpc::ServerAsyncResponseWriter<grpc::ByteBuffer> responder_{&context_};
};

class WatchCall final : public RequestCall<WatchCall> {
 public:
  using RequestCall::RequestCall;
  ~WatchCall() override {
    if (!counted_) return;
    services_.health_watches.Subtract();
    socket_->health_watches.Subtract();
  }

  void Await() override {
    context_.AsyncNotifyWhenDone(&finished_);
    services_.health.RequestWatch(&context_, &request_, &writer_, loop_.queue(), loop_.queue(),
                                  Begin(started_));
  }

  void Serve() {
    Begin(finished_);
    // They need no token and never end, so without a bound they could take the transport's memory.
    const size_t most = services_.options.max_transport_memory / (128 * kKiB);
    // Each socket may have one all the same, so that no client keeps a balancer out.
    if (socket_->health_watches.Get() > 0 &&
        std::cmp_greater_equal(services_.health_watches.Get(), most)) {
      return writer_.Finish({grpc::RESOURCE_EXHAUSTED, "too many watches (--max-transport-memory)"},
                            Begin(finished_));
    }
    counted_ = true;
    services_.health_watches.Add();
    socket_->health_watches.Add();
    known_ = AsksAboutBroker(request_);
    may_write_ = true;
    Tick();
  }

  void Tick() override {
    const auto status =
        known_ ? HealthOf(services_.dispatcher) : HealthCheckResponse::SERVICE_UNKNOWN;
    if (!may_write_ || sent_ == status) return;
    may_write_ = false;
    sent_ = status;
    writer_.Write(Encode(status), Begin(written_));
  }

 private:
  grpc::ServerAsyncWriter<grpc::ByteBuffer> writer_{&context_};
  bool counted_ = false;
  bool known_ = false;
  bool may_write_ = false;
  std::optional<HealthCheckResponse::ServingStatus> sent_;
  Operation written_{this, [this](bool ok) { may_write_ = ok; }};
};

}  // namespace

void ServePublishAndHealth(Services& services, IoLoop& loop) {
  loop.Add(std::make_unique<PublishCall>(services, loop));
  loop.Add(std::make_unique<CheckCall>(services, loop));
  loop.Add(std::make_unique<WatchCall>(services, loop));
}

}  // namespace hawser
