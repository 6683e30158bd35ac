#ifndef HAWSER_TEST_CLIENT_FIXTURE_H_
#define HAWSER_TEST_CLIENT_FIXTURE_H_

#include <chrono>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "base/logging.h"
#include "base/mutex.h"
#include "base/status.h"
#include "client/client.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "test/client/proxy.h"

#define ASSERT_OK(status) ASSERT_EQ(status, absl::OkStatus())

namespace hawser::client {

// Returns false if it takes so long that the test must have hung.
template <typename Condition>
bool Eventually(const Condition& condition) {
  const Time deadline = Clock::now() + std::chrono::seconds(30);
  while (!condition()) {
    if (Clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

inline std::string NameOf(const absl::Status& status) {
  return absl::StatusCodeToString(status.code());
}

// What callbacks were told, in words and in order.
class Journal {
 public:
  using Entries = std::vector<std::string>;

  void Add(std::string entry) {
    MutexLock lock(mu_);
    entries_.push_back(std::move(entry));
  }

  // Waits for at least `count` entries, then removes and returns all that there are.
  Entries Take(size_t count) {
    Eventually([&] {
      MutexLock lock(mu_);
      return entries_.size() >= count;
    });
    MutexLock lock(mu_);
    return std::exchange(entries_, {});
  }

  Handlers handlers() {
    return {
        .on_message = [this](const Message& message) { Add(std::string(message.data)); },
        .on_gap = [this](const Gap& gap) { Add(fmt::format("gap {}", gap.topic)); },
        .on_transmission = [this](std::string_view data) { Add(fmt::format("told {}", data)); },
        .on_end = [this](const absl::Status& cause) { Add("end " + NameOf(cause)); },
    };
  }

  Client::PublishCallback acks() {
    return [this](const absl::StatusOr<Position>& position) {
      Add(position.ok() ? fmt::format("at {}", position->offset) : NameOf(position.status()));
    };
  }

 private:
  Mutex mu_;
  Entries entries_ ABSL_GUARDED_BY(mu_);
};

// Expects exactly these entries next.
#define EXPECT_NEXT(journal, ...)                         \
  do {                                                    \
    const Journal::Entries expected = {__VA_ARGS__};      \
    EXPECT_EQ((journal).Take(expected.size()), expected); \
  } while (false)

// Two clients of one broker: `client_` goes through a proxy, and `peer_` does not.
class ClientFixture : public testing::Test {
 protected:
  ClientFixture() {
    options_.endpoint.address = proxy_.address();
    options_.min_backoff = std::chrono::milliseconds(2);
    options_.max_backoff = std::chrono::milliseconds(20);
    options_.on_state = [this](State state, const absl::Status&) {
      constexpr const char* kNames[] = {"connected", "reconnecting", "closed"};
      states_.Add(kNames[static_cast<int>(state)]);
    };
  }

  void TearDown() override {
    client_.reset();
    peer_.reset();
  }

  static std::unique_ptr<Client> MustConnect(Options options) {
    absl::StatusOr<std::unique_ptr<Client>> client = Client::Connect(std::move(options));
    EXPECT_EQ(client.status(), absl::OkStatus());
    HAWSER_CHECK(client.ok());
    return *std::move(client);
  }

  void UseBroker(const std::string& address) {
    broker_address_ = address;
    peer_ = MustConnect({.endpoint = {address}});
  }

  void Connect() {
    proxy_.Forward(broker_address_);
    client_ = MustConnect(options_);
    EXPECT_NEXT(states_, "connected");
  }

  void GoOffline() {
    proxy_.Cut();
    EXPECT_NEXT(states_, "reconnecting");
  }

  // Returns when the subscriptions and channels are restored.
  void GoOnline() {
    proxy_.Forward(broker_address_);
    EXPECT_NEXT(states_, "connected");
    RoundTrip();
  }

  void RoundTrip() {
    ASSERT_OK(client_->Publish("unheard", ""));
    ASSERT_OK(client_->Flush());
  }

  void PeerPublishes(std::string_view topic, const std::vector<std::string>& messages) {
    for (const std::string& data : messages) ASSERT_OK(peer_->Publish(topic, data));
    ASSERT_OK(peer_->Flush());
  }

  Proxy proxy_;
  Options options_;
  Journal states_;
  Journal heard_;
  Journal other_;
  std::string broker_address_;
  std::unique_ptr<Client> client_;
  std::unique_ptr<Client> peer_;
};

}  // namespace hawser::client

#endif  // HAWSER_TEST_CLIENT_FIXTURE_H_
