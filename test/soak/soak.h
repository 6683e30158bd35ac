#ifndef HAWSER_TEST_SOAK_SOAK_H_
#define HAWSER_TEST_SOAK_SOAK_H_

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "base/clock.h"
#include "test/soak/deployment.h"

namespace hawser::soak {

struct Plan {
  // Fixes the order and the targets of the faults, and the messages; not how threads interleave.
  uint64_t seed = 1;
  Duration duration = std::chrono::seconds(10);
  double deliveries_per_second = 300'000;
  bool lossless = false;    // No fault may lose history.
  bool steady_log = false;  // None may touch the message log at all, so no publish may fail.
  std::vector<std::string> guests;  // The other libraries that take part: "python", "node".
};

// Runs publishers and readers against the brokers while it injects faults, and prints its counts.
// Returns at the first broken promise.
absl::Status RunSoak(Deployment& deployment, const Plan& plan);

}  // namespace hawser::soak

#endif  // HAWSER_TEST_SOAK_SOAK_H_
