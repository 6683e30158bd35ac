// The two ways to publish without a stream.
#include "client/dial.h"
#include "fmt/core.h"
#include "hawser/v1/broker.grpc.pb.h"
#include "test/bench/socket_driver.h"
#include "test/bench/unary_call.h"

namespace hawser::bench {
namespace {

class PostDriver final : public SocketDriver {
 public:
  using SocketDriver::SocketDriver;

  void Subscribe(size_t /*connection*/, std::string_view /*topic*/) override { Fail("no stream"); }

  // With the headers that curl sends.
  void Publish(size_t connection, std::string_view topic, std::string_view payload) override {
    Output(connection) += fmt::format(
        "POST /publish/{} HTTP/1.1\r\nHost: 127.0.0.1\r\nUser-Agent: generator\r\nAccept: */*\r\n"
        "Content-Length: {}\r\nContent-Type: application/x-www-form-urlencoded\r\n\r\n{}",
        topic, payload.size(), payload);
  }

 private:
  void Greet(size_t /*connection*/) override { --unconfirmed; }

  size_t Parse(size_t connection, std::string_view input) override {
    const size_t end = input.find("}\n");
    if (end == std::string_view::npos) return 0;
    if (!input.starts_with("HTTP/1.1 200")) Fail(input);
    on_payload(connection, "");
    return end + 2;
  }
};

// All calls share one socket, which is gRPC's default and its cheapest way.
class UnaryDriver final : public Driver {
 public:
  explicit UnaryDriver(int port)
      : stub_(client::Dial({fmt::format("127.0.0.1:{}", port)})->channel) {}

  void Connect(size_t /*count*/) override {}
  void Subscribe(size_t /*connection*/, std::string_view /*topic*/) override { Fail("no stream"); }

  void Publish(size_t connection, std::string_view topic, std::string_view payload) override {
    v1::PublishRequest request;
    v1::Publication& publication = *request.add_publications();
    publication.set_topic(std::string(topic));
    publication.set_data(std::string(payload));
    Call* const call = new Call{.connection = connection};  // The queue owns it, until Poll.
    stub_.AsyncPublish(&call->context, request, &queue_)
        ->Finish(&call->answer, &call->status, call);
  }

  void Poll(Time deadline) override {
    const auto call = Call::Await(queue_, deadline);
    if (call == nullptr) return;
    read_time = Clock::now();
    on_payload(call->connection, "");
  }

 private:
  using Call = UnaryCall<v1::PublishResponse>;

  v1::Broker::Stub stub_;
  grpc::CompletionQueue queue_;
};

}  // namespace

std::unique_ptr<Driver> MakePostDriver(PortOf port_of) {
  return std::make_unique<PostDriver>(std::move(port_of));
}

std::unique_ptr<Driver> MakeUnaryDriver(PortOf port_of) {
  return std::make_unique<UnaryDriver>(port_of(0));
}

}  // namespace hawser::bench
