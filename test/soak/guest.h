#ifndef HAWSER_TEST_SOAK_GUEST_H_
#define HAWSER_TEST_SOAK_GUEST_H_

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/socket.h"
#include "client/options.h"
#include "nlohmann/json_fwd.hpp"
#include "test/soak/checker.h"
#include "test/soak/process.h"

namespace hawser::soak {

// A client of the Python or the Node library, behind its adapter from test/conformance. It reads a
// topic and a pattern, publishes, and tells the checker all that it hears.
class Guest {
 public:
  // Returns once it has subscribed. `number` names it as a publisher.
  Guest(const std::string& library, const client::Endpoint& proxy, Checker& checker,
        uint32_t number);
  ~Guest();

  void StartPublishing(std::vector<std::string> topics);
  // Makes its consumers stop for a while. Returns at once.
  void Stall(Duration duration) { stalled_until_ = Clock::now() + duration; }
  // Returns when every message has its outcome.
  void Finish(Time deadline);

 private:
  void Send(const nlohmann::json& request);
  void AwaitAnswers(Time deadline);
  void Publish(const std::stop_token& stop);
  void Read();
  void OnEvent(const nlohmann::json& event);

  Checker& checker_;
  const uint32_t number_;
  std::vector<std::string> topics_;
  std::vector<int> subscriptions_;  // The checker's numbers, which also name the feeds.
  std::atomic<Time> stalled_until_ = Time();
  std::atomic<int> unanswered_ = 0;
  Descriptor socket_;
  std::optional<Process> process_;
  std::jthread reader_;
  std::jthread publisher_;
};

}  // namespace hawser::soak

#endif  // HAWSER_TEST_SOAK_GUEST_H_
