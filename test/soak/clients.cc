#include "test/soak/clients.h"

#include <random>
#include <utility>

#include "base/logging.h"
#include "base/status.h"

namespace hawser::soak {
namespace {

using std::chrono::milliseconds;

// For the set-up, before any fault.
template <typename T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) Log(LogLevel::kError, "{}", MessageOf(result.status()));
  HAWSER_CHECK(result.ok());
  return *std::move(result);
}

std::unique_ptr<client::Client> Connect(const client::Endpoint& proxy, client::Options options) {
  options.endpoint = proxy;
  options.min_backoff = milliseconds(20);
  options.max_backoff = milliseconds(200);
  return Must(client::Client::Connect(std::move(options)));
}

}  // namespace

Publisher::Publisher(uint32_t number, const client::Endpoint& proxy, Checker& checker,
                     std::vector<std::string> topics, double rate, uint64_t seed)
    : checker_(checker),
      topics_(std::move(topics)),
      last_{.publisher = number},
      client_(Connect(proxy, {})),
      thread_([this, rate, seed](const std::stop_token& stop) { Run(stop, rate, seed); }) {}

void Publisher::Finish() {
  thread_.request_stop();
  thread_.join();
  checker_.Fail(client_->Flush());
}

void Publisher::Run(const std::stop_token& stop, double rate, uint64_t seed) {
  constexpr Duration kTick = milliseconds(10);
  constexpr int kLongestRun = 32;
  std::mt19937_64 random(seed);
  double owed = 0;
  for (Time tick = Clock::now(); !stop.stop_requested(); tick += kTick) {
    // On a busy machine it falls short of the rate, sooner than flood the readers.
    tick = std::max(tick, Clock::now() - 10 * kTick);
    std::this_thread::sleep_until(tick);
    for (owed += rate * ToSeconds(kTick); owed > 0;) {
      const std::string& topic = topics_[random() % topics_.size()];
      for (uint64_t run = 1 + random() % kLongestRun; run > 0; --run, --owed) Publish(topic);
    }
  }
}

void Publisher::Publish(const std::string& topic) {
  ++last_.sequence;
  const auto done = [this, &topic, id = last_](const absl::StatusOr<Position>& position) {
    position.ok() ? checker_.Acknowledged(topic, *position, id)
                  : checker_.PublishFailed(position.status());
  };
  if (const absl::Status status = client_->Publish(topic, Payload(last_), {}, done); !status.ok()) {
    done(status);
  }
}

Reader::Reader(const client::Endpoint& proxy, Checker& checker,
               const std::vector<std::string>& patterns) {
  std::vector<int> subscriptions(patterns.size());
  for (size_t i = 0; i < patterns.size(); ++i)
    subscriptions[i] = checker.AddSubscription(patterns[i]);

  client::Options options;
  options.on_state = [this](client::State state, const absl::Status& cause) {
    if (state == client::State::kReconnecting && absl::IsResourceExhausted(cause)) ++evictions_;
  };
  options.on_frame_end = [this] { std::this_thread::sleep_until(stalled_until_.load()); };
  client_ = Connect(proxy, std::move(options));

  for (size_t i = 0; i < patterns.size(); ++i) {
    const int number = subscriptions[i];
    client::Handlers handlers;
    handlers.on_message = [&checker, number](const client::Message& message) {
      checker.Delivered(number, message.topic, message.position, message.data);
    };
    handlers.on_gap = [&checker, number](const client::Gap& gap) {
      checker.Gap(number, gap.topic);
    };
    handlers.on_end = [&checker](const absl::Status& cause) {
      checker.Fail(Blame("a subscription ended", cause));
    };
    Must(client_->Subscribe(patterns[i], std::move(handlers)));
  }
}

}  // namespace hawser::soak
