// Times one job through the C++ client library or the unary call, with messages of 0 to 255 bytes,
// and prints how many a second, or for a pattern's start the seconds that it takes.
// Usage: library_timer HOST:PORT stream|acks|replay|unary|spread|keys|latest|narrow|resume
#include <algorithm>
#include <future>
#include <random>
#include <ranges>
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

// Publishes to 10,000 topics in turn, so that each message is a run and has a place in a receipt.
double Spread(const client::Endpoint& endpoint, bool with_keys) {
  const uint32_t messages = with_keys ? 300'000 : 600'000;
  const auto publisher = client::Client::Connect({.endpoint = endpoint}).value();
  const Time start = Clock::now();
  for (uint32_t i = 0; i < messages; ++i) {
    const std::string topic = fmt::format("t.{}", i % 10'000);
    HAWSER_CHECK((with_keys ? publisher->PublishWithKey(std::to_string(i), topic, Payload(i))
                            : publisher->Publish(topic, Payload(i)))
                     .ok());
  }
  HAWSER_CHECK(publisher->Flush().ok());
  return messages / ToSeconds(Clock::now() - start);
}

// From a subscribe until it has caught up. Each topic has one message, published in random order.
double CatchUp(const client::Endpoint& endpoint, const std::string& job) {
  const auto client = client::Client::Connect({.endpoint = endpoint}).value();
  const auto publish = [&](uint32_t topics, size_t count) {
    auto numbers = std::views::iota(0U, topics) | std::ranges::to<std::vector>();
    std::ranges::shuffle(numbers, std::mt19937(1));
    for (const uint32_t n : numbers | std::views::take(count)) {
      HAWSER_CHECK(client->Publish(fmt::format("driver.{}.{}", n / 1000, n), Payload(n | 1)).ok());
    }
    HAWSER_CHECK(client->Flush().ok());
  };
  Cursor cursor;
  const auto time = [&](const char* pattern, const Start& start, uint32_t expected) {
    uint32_t received = 0;
    std::promise<void> caught_up;
    const Time began = Clock::now();
    const client::SubscriptionId id =
        client
            ->Subscribe(pattern,
                        {.on_message = [&](const client::Message&) { ++received; },
                         .on_caught_up = [&] { caught_up.set_value(); }},
                        start)
            .value();
    caught_up.get_future().wait();
    const double seconds = ToSeconds(Clock::now() - began);
    cursor = client->CursorOf(id).value_or(Cursor());
    client->Unsubscribe(id);
    HAWSER_CHECK(received == expected);
    return seconds;
  };
  const uint32_t topics = job == "narrow" ? 1'000'000 : 100'000;
  publish(topics, topics);
  if (job == "narrow")
    return std::max(time("driver.777.*", Last{1}, 1000), time("*.777.777123", Last{1}, 1));
  if (job == "latest") return time("driver.>", Last{1}, topics);
  time("driver.>", FromNow(), 0);
  publish(topics, 1500);
  return time("driver.>", Cursor(cursor), 1500);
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

double Measure(const client::Endpoint& endpoint, const std::string& job) {
  if (job == "unary") return Unary(endpoint);
  if (job == "spread" || job == "keys") return Spread(endpoint, job == "keys");
  if (job == "latest" || job == "narrow" || job == "resume") return CatchUp(endpoint, job);
  return Stream(endpoint, job);
}

}  // namespace
}  // namespace hawser::bench

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  hawser::Mutex::DisableDeadlockDetection();
  fmt::print("{{\"value\": {}}}\n", hawser::bench::Measure({argv[1]}, argv[2]));
}
