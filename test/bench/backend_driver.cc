#include "client/dial.h"
#include "fmt/core.h"
#include "hawser/v1/backend.grpc.pb.h"
#include "test/bench/driver.h"

namespace hawser::bench {
namespace {

// Makes the calls that a broker would make, on one socket as it does.
class BackendDriver final : public Driver {
 public:
  explicit BackendDriver(int port)
      : stub_(client::Dial({fmt::format("127.0.0.1:{}", port)})->channel) {}

  void Connect(size_t /*count*/) override {}
  void JoinEcho(size_t /*connection*/) override {}

  void Subscribe(size_t /*connection*/, std::string_view /*pattern*/) override {
    Fail("a backend has no topics");
  }

  void Publish(size_t /*connection*/, std::string_view /*topic*/,
               std::string_view /*payload*/) override {
    Fail("a backend has no topics");
  }

  void Echo(size_t connection, std::string_view payload) override {
    v1::ChannelCall request;
    request.set_channel("demo");
    request.set_connection_id(std::to_string(connection));
    request.set_action("echo");
    request.set_data(std::string(payload));
    Call* const call = new Call{.connection = connection};  // The queue owns it, until Poll.
    stub_.AsyncPerform(&call->context, request, &queue_)
        ->Finish(&call->answer, &call->status, call);
  }

  void Poll(Time deadline) override {
    void* tag = nullptr;
    bool ok = false;
    const gpr_timespec wait = gpr_time_from_nanos((deadline - Clock::now()).count(), GPR_TIMESPAN);
    if (queue_.AsyncNext(&tag, &ok, wait) != grpc::CompletionQueue::GOT_EVENT) return;
    const std::unique_ptr<Call> call(static_cast<Call*>(tag));
    if (call->answer.effects().empty()) Fail("no echo: " + call->status.error_message());
    read_time = Clock::now();
    on_payload(call->connection, call->answer.effects(0).reply());
  }

 private:
  struct Call {
    size_t connection;
    grpc::ClientContext context{};
    v1::Effects answer{};
    grpc::Status status{};
  };

  v1::ChannelBackend::Stub stub_;
  grpc::CompletionQueue queue_;
};

}  // namespace

std::unique_ptr<Driver> MakeBackendDriver(PortOf port_of) {
  return std::make_unique<BackendDriver>(port_of(0));
}

}  // namespace hawser::bench
