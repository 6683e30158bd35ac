#include <cstdlib>
#include <map>

#include "CLI/CLI.hpp"
#include "base/mutex.h"
#include "base/status.h"
#include "base/units.h"
#include "test/soak/soak.h"

namespace hawser::soak {
namespace {

int Main(int argc, char** argv) {
  Plan plan;
  const auto set_duration = [&](const std::string& text) {
    const absl::StatusOr<Duration> duration = ParseDuration(text);
    if (!duration.ok()) throw CLI::ValidationError("--duration", MessageOf(duration.status()));
    plan.duration = *duration;
  };
  CLI::App app("Checks every delivery against the acknowledgements, while it injects faults.");
  app.add_option("--seed", plan.seed, "Chooses the faults and the messages");
  app.add_option_function<std::string>("--duration", set_duration, "Such as 10s or 10m");
  app.add_option("--rate", plan.deliveries_per_second, "Deliveries a second")
      ->check(CLI::PositiveNumber);
  app.add_flag("--lossless", plan.lossless, "Leaves out the faults that excuse a Gap");
  app.add_flag("--steady-log", plan.steady_log, "Also those that excuse a failed publish");
  app.add_option("--guests", plan.guests, "Other client libraries that publish and read too")
      ->delimiter(',')
      ->check(CLI::IsMember({"python", "node"}));
  const std::map<std::string, std::unique_ptr<Deployment> (*)()> deployments = {
      {"single", StartSingleBroker},
      {"sentinel", StartOnSentinel},
      {"redis-cluster", StartOnRedisCluster},
      {"unattended", StartUnattended}};
  std::string deployment = "single";
  app.add_option("--deployment", deployment, "The brokers, and so the faults")
      ->check(CLI::IsMember(deployments));
  CLI11_PARSE(app, argc, argv);

  Mutex::DisableDeadlockDetection();
  const absl::Status status = RunSoak(*deployments.at(deployment)(), plan);
  fmt::print("seed {}: {}\n", plan.seed, status.ok() ? "passed" : "FAILED: " + MessageOf(status));
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace hawser::soak

int main(int argc, char** argv) { return hawser::soak::Main(argc, argv); }
