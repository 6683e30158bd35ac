#ifndef HAWSER_TEST_SOAK_DEPLOYMENT_H_
#define HAWSER_TEST_SOAK_DEPLOYMENT_H_

#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/options.h"
#include "test/client/broker_process.h"

namespace hawser::soak {

inline constexpr const char* kWebListener = "--web-listen=127.0.0.1:0";

using Random = std::mt19937_64;

struct Fault {
  std::string name;
  // How many times it comes up in each round of faults.
  int weight = 1;
  // It is the cause for that many new epochs on each topic, and Gaps on each subscription.
  int history_losses = 0;
  // It is the cause for that many more new epochs, in which the offsets go on without a Gap.
  int forks = 0;
  // Does the damage and, where that takes an operator, the repair. An error fails the test.
  std::function<absl::Status(Random&)> inject;
};

// The brokers under test. They run for as long as it lives. One thread uses it.
class Deployment {
 public:
  virtual ~Deployment() = default;

  // Clients are spread over them. A fault may change them. Each was started with kWebListener.
  virtual std::vector<const client::BrokerProcess*> brokers() const = 0;
  virtual std::vector<Fault> faults() = 0;

  // How clients dial, and a channel with an action "ping" that they all join, if there is one.
  virtual std::optional<client::Tls> tls() const { return std::nullopt; }
  virtual std::string channel() const { return ""; }
  // Ends the faults that last.
  virtual void Heal() {}
};

// One hawser-server, whose pool is resized and which is killed and replaced.
std::unique_ptr<Deployment> StartSingleBroker();

// Three of them on a Redis with a replica and a sentinel. Brokers are killed and replaced, the
// sentinel restarts, and the primary restarts from disk, restarts empty and fails over.
std::unique_ptr<Deployment> StartOnSentinel();

// Three on a Redis Cluster of three shards, each with a replica. Brokers are killed and replaced,
// slots move, and primaries restart from disk and fail over.
std::unique_ptr<Deployment> StartOnRedisCluster();

// One that is never restarted. Its certificate is renewed in place, it gets SIGHUP with good and
// bad files, and the backend of its channel is frozen and thawed.
std::unique_ptr<Deployment> StartUnattended();

}  // namespace hawser::soak

#endif  // HAWSER_TEST_SOAK_DEPLOYMENT_H_
