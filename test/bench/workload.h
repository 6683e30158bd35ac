#ifndef HAWSER_TEST_BENCH_WORKLOAD_H_
#define HAWSER_TEST_BENCH_WORKLOAD_H_

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "test/bench/driver.h"

namespace hawser::bench {

struct Workload {
  std::vector<pid_t> servers;        // Whose CPU time and memory are read.
  std::vector<pid_t> redis_servers;  // Those of them that the brokers share.
  size_t subscribers = 1;
  size_t topics = 1;
  size_t fan_out = 1;        // Subscribers of each topic.
  bool patterns = false;     // Each subscription is a pattern, which ten topics match.
  size_t idle_patterns = 0;  // More subscriptions, which nothing matches.
  // A subscriber may get different topics' messages in any order, as on a Redis Cluster.
  bool order_by_topic = false;
  bool any_order = false;  // Action Cable promises none.
  size_t size = 128;
  size_t window = 1;  // Messages in flight.
  double pause = 0;
  double rate = 0;  // Publishes a second.
  double warm_up = 0.9;
  double seconds = 0.8;
};

using Results = std::map<std::string, double>;

// Each checks that every subscriber gets every message once and in order, and ends the process if
// not.

// Keeps `window` messages in flight.
Results Throughput(Driver& driver, const Workload& workload);
// Has every connection publish single messages to its room of `fan_out`: at `rate` in all, or
// without one, each as soon as it has heard its last.
Results Chat(Driver& driver, const Workload& workload);
// Times one message at a time to its last subscriber, with a `pause` before each.
Results RoundTrips(Driver& driver, const Workload& workload);
// Publishes on a schedule that gets faster every `seconds`, until the 99th percentile is over 100
// ms.
Results RisingRate(Driver& driver, const Workload& workload);
// Keeps `window` echoes in flight on each connection.
Results Echoes(Driver& driver, const Workload& workload);
// Keeps one publish without a stream in flight on each connection.
Results Calls(Driver& driver, const Workload& workload);
// Only holds the subscribers open.
Results Idle(Driver& driver, const Workload& workload);

}  // namespace hawser::bench

#endif  // HAWSER_TEST_BENCH_WORKLOAD_H_
