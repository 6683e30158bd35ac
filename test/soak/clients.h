#ifndef HAWSER_TEST_SOAK_CLIENTS_H_
#define HAWSER_TEST_SOAK_CLIENTS_H_

#include <atomic>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "client/client.h"
#include "test/soak/checker.h"

// The soak test's clients. Each reaches its broker through a proxy of its own, and tells the
// checker all that it hears. The checker must outlive it.
namespace hawser::soak {

// Publishes to the topics at a steady rate, from a thread of its own.
class Publisher {
 public:
  Publisher(uint32_t number, const client::Endpoint& proxy, Checker& checker,
            std::vector<std::string> topics, double rate, uint64_t seed);

  client::Client& client() { return *client_; }

  // Returns when every message has its outcome.
  void Finish();

 private:
  void Run(const std::stop_token& stop, double rate, uint64_t seed);
  void Publish(const std::string& topic);

  Checker& checker_;
  const std::vector<std::string> topics_;
  MessageId last_;
  const std::unique_ptr<client::Client> client_;
  std::jthread thread_;
};

// Subscribes to topics and patterns on one connection.
class Reader {
 public:
  Reader(const client::Endpoint& proxy, Checker& checker, const std::vector<std::string>& patterns);

  client::Client& client() { return *client_; }

  // Makes it stop reading for a while. Returns at once.
  void Stall(Duration duration) { stalled_until_ = Clock::now() + duration; }

  // How often the broker has told it that it was cut as a slow subscriber.
  uint64_t evictions() const { return evictions_; }

 private:
  std::atomic<Time> stalled_until_ = Time();
  std::atomic<uint64_t> evictions_ = 0;
  std::unique_ptr<client::Client> client_;
};

}  // namespace hawser::soak

#endif  // HAWSER_TEST_SOAK_CLIENTS_H_
