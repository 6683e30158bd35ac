#ifndef HAWSER_TEST_BENCH_TRAFFIC_H_
#define HAWSER_TEST_BENCH_TRAFFIC_H_

#include <cstdint>
#include <cstring>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "test/bench/driver.h"
#include "test/bench/workload.h"

namespace hawser::bench {

// A payload starts with its number, as eight letters, so that every protocol can carry it as it is.
void Stamp(std::string& payload, uint32_t number);
uint32_t NumberOf(std::string_view payload);

// Polls until the condition holds. Nothing takes long, so a long wait means that something was
// lost.
void PollUntil(Driver& driver, const std::function<bool()>& condition);
void PollUntil(Driver& driver, Time time);

// Connects a few at a time, so that no server's listen backlog overflows.
void ConnectAll(Driver& driver, size_t count);

// A workload's subscribers and its one publisher, with the account of who has had what.
class Traffic {
 public:
  // Returns once every subscription is confirmed.
  Traffic(Driver& driver, const Workload& workload);

  // To a random topic.
  void Publish();
  void AwaitAll();

  uint32_t published() const { return published_; }
  // How many messages, from the first on, have reached all their subscribers.
  uint32_t completed() const { return completed_; }
  uint64_t delivered() const { return delivered_; }

  std::function<void(uint32_t number)> on_delivery;

 private:
  static constexpr uint32_t kMostInFlight = 1 << 20;

  void Receive(size_t connection, std::string_view payload);

  Driver& driver_;
  const Workload workload_;
  std::vector<std::string> topics_;
  std::minstd_rand random_;
  std::string payload_;
  std::vector<int64_t> last_seen_;  // By connection.
  std::vector<uint32_t> awaited_;   // Deliveries, by number modulo kMostInFlight.
  std::vector<uint32_t> topic_of_;  // Likewise.
  uint32_t published_ = 0;
  uint32_t completed_ = 0;
  uint64_t delivered_ = 0;
};

}  // namespace hawser::bench

#endif  // HAWSER_TEST_BENCH_TRAFFIC_H_
