#include "client/dial.h"
#include "fmt/core.h"
#include "hawser/v1/backend.grpc.pb.h"
#include "test/bench/unary_call.h"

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
    const auto call = Call::Await(queue_, deadline);
    if (call == nullptr) return;
    if (call->answer.effects().empty()) Fail("no echo");
    read_time = Clock::now();
    on_payload(call->connection, call->answer.effects(0).reply());
  }

 private:
  using Call = UnaryCall<v1::Effects>;

  v1::ChannelBackend::Stub stub_;
  grpc::CompletionQueue queue_;
};

}  // namespace

std::unique_ptr<Driver> MakeBackendDriver(PortOf port_of) {
  return std::make_unique<BackendDriver>(port_of(0));
}

}  // namespace hawser::bench
