#include <cstdlib>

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
  bool cluster = false;
  app.add_flag("--cluster", cluster, "Three brokers on Redis, instead of one alone");
  bool unattended = false;
  app.add_flag("--unattended", unattended,
               "Renewals, reloads and a frozen backend, instead of restarts")
      ->excludes("--cluster");
  CLI11_PARSE(app, argc, argv);

  Mutex::DisableDeadlockDetection();
  const auto start = cluster ? StartRedisCluster : unattended ? StartUnattended : StartSingleBroker;
  const absl::Status status = RunSoak(*start(), plan);
  fmt::print("seed {}: {}\n", plan.seed, status.ok() ? "passed" : "FAILED: " + MessageOf(status));
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace hawser::soak

int main(int argc, char** argv) { return hawser::soak::Main(argc, argv); }
