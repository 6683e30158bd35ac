// Times one job through the C++ client library or the unary call, with messages of 0 to 255 bytes,
// and prints how many a second. Usage: library_timer HOST:PORT stream|acks|replay|unary
#include <future>
#include <string>
#include <thread>
#include <vector>

#include "base/logging.h"
#include "base/mutex.h"
#include "client/client.h"
#include "client/dial.h"
#include "hawser/v1/broker.grpc.pb.h"

namespace hawser::bench {
namespace {

constexpr uint32_t kMessages = 1'500'000;

std::string_view Payload(uint32_t number) {
  static const std::string filler(256, 'x');
  return std::string_view(filler).substr(0, number * 37 % 256);
}

double Stream(const client::Endpoint& endpoint, const std::string& job) {
  const auto publisher = client::Client::Connect({.endpoint = endpoint}).value();
  const auto subscriber = client::Client::Connect({.endpoint = endpoint}).value();
  std::promise<void> all_received;
  uint32_t received = 0;
  const auto subscribe = [&](Start start) {
    const auto on_message = [&](const client::Message& message) {
      HAWSER_CHECK(message.data == Payload(received) && message.position.offset == ++received);
      if (received == kMessages) all_received.set_value();
    };
    HAWSER_CHECK(subscriber->Subscribe("t", {.on_message = on_message}, start).ok());
  };
  client::Client::PublishCallback ack;
  if (job == "acks") ack = [](const absl::StatusOr<Position>& at) { HAWSER_CHECK(at.ok()); };

  if (job != "replay") subscribe(FromNow());
  Time start = Clock::now();
  for (uint32_t i = 0; i < kMessages; ++i)
    HAWSER_CHECK(publisher->Publish("t", Payload(i), {}, ack).ok());
  HAWSER_CHECK(publisher->Flush().ok());
  if (job == "replay") {
    start = Clock::now();
    subscribe(Last{kMessages});
  }
  all_received.get_future().wait();
  return kMessages / ToSeconds(Clock::now() - start);
}

// One message a call, from eight callers.
double Unary(const client::Endpoint& endpoint) {
  constexpr uint32_t kCallers = 8;
  constexpr uint32_t kCalls = 3'000;
  v1::Broker::Stub stub(client::Dial(endpoint)->channel);
  const auto call_repeatedly = [&] {
    for (uint32_t i = 0; i < kCalls; ++i) {
      v1::PublishRequest request;
      request.add_publications()->set_topic("t");
      request.mutable_publications(0)->set_data(std::string(Payload(i)));
      grpc::ClientContext context;
      v1::PublishResponse response;
      HAWSER_CHECK(stub.Publish(&context, request, &response).ok());
    }
  };
  const Time start = Clock::now();
  std::vector<std::jthread> callers(kCallers);
  for (std::jthread& caller : callers) caller = std::jthread(call_repeatedly);
  callers.clear();
  return kCallers * kCalls / ToSeconds(Clock::now() - start);
}

}  // namespace
}  // namespace hawser::bench

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  hawser::Mutex::DisableDeadlockDetection();
  const hawser::client::Endpoint endpoint{argv[1]};
  const std::string job = argv[2];
  fmt::print("{{\"value\": {}}}\n", job == "unary" ? hawser::bench::Unary(endpoint)
                                                   : hawser::bench::Stream(endpoint, job));
}
