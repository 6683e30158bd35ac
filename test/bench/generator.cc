// Runs one workload against one server on loopback, and prints the results as a JSON object.
#include <cstdlib>

#include "CLI/CLI.hpp"
#include "base/mutex.h"
#include "base/socket.h"
#include "base/text.h"
#include "fmt/core.h"
#include "test/bench/workload.h"

namespace hawser::bench {

void Fail(std::string_view why) {
  fmt::print(stderr, "generator: {}\n", Printable(why));
  std::_Exit(EXIT_FAILURE);
}

namespace {

int Main(int argc, char** argv) {
  const std::map<std::string, std::unique_ptr<Driver> (*)(PortOf)> drivers = {
      {"grpc-acks", MakeAcknowledgedDriver},
      {"grpc", MakeGrpcDriver},
      {"grpc-library", MakeGrpcLibraryDriver},
      {"web-socket", MakeWebSocketDriver},
      {"post", MakePostDriver},
      {"unary", MakeUnaryDriver},
      {"bun", MakeBunDriver},
      {"backend", MakeBackendDriver},
      {"nats", MakeNatsDriver},
      {"redis", MakeRedisDriver},
      {"cable", MakeCableDriver},
      {"cable-direct", MakeDirectCableDriver}};
  const std::map<std::string, Results (*)(Driver&, const Workload&)> modes = {
      {"throughput", Throughput},
      {"chat", Chat},
      {"round-trips", RoundTrips},
      {"rising-rate", RisingRate},
      {"echoes", Echoes},
      {"idle", Idle},
      {"calls", Calls}};
  std::string protocol;
  std::string mode;
  int port = 0;
  Workload workload;
  CLI::App app;
  app.add_option("--protocol", protocol)->required()->check(CLI::IsMember(drivers));
  app.add_option("--mode", mode)->required()->check(CLI::IsMember(modes));
  app.add_option("--port", port)->required();
  app.add_option("--pid", workload.servers)->required()->delimiter(',');
  app.add_option("--redis-pid", workload.redis_servers)->delimiter(',');
  std::vector<int> subscriber_ports;
  app.add_option("--subscriber-ports", subscriber_ports)->delimiter(',');
  app.add_option("--subscribers", workload.subscribers);
  app.add_option("--topics", workload.topics);
  app.add_option("--fan-out", workload.fan_out);
  app.add_option("--patterns", workload.patterns);
  app.add_option("--idle-patterns", workload.idle_patterns);
  app.add_option("--order-by-topic", workload.order_by_topic);
  app.add_option("--any-order", workload.any_order);
  bool presence = false;
  app.add_option("--presence", presence);
  bool tls = false;
  app.add_option("--tls", tls);
  app.add_option("--size", workload.size);
  app.add_option("--window", workload.window);
  app.add_option("--pause", workload.pause);
  app.add_option("--rate", workload.rate);
  app.add_option("--warm-up", workload.warm_up);
  app.add_option("--seconds", workload.seconds);
  CLI11_PARSE(app, argc, argv);

  Mutex::DisableDeadlockDetection();
  RaiseDescriptorLimit();
  // The subscribers take turns at their ports. The connection after them is the publisher.
  const std::unique_ptr<Driver> driver = drivers.at(protocol)([&](size_t connection) {
    const bool elsewhere = !subscriber_ports.empty() && connection < workload.subscribers;
    return elsewhere ? subscriber_ports[connection % subscriber_ports.size()] : port;
  });
  driver->presence = presence;
  driver->tls = tls;
  std::string json;
  for (const auto& [name, value] : modes.at(mode)(*driver, workload)) {
    json += fmt::format("{}\"{}\": {}", json.empty() ? "" : ", ", name, value);
  }
  fmt::print("{{{}}}\n", json);
  std::fflush(stdout);
  std::_Exit(EXIT_SUCCESS);  // Closing ten thousand channels in order would only take time.
}

}  // namespace
}  // namespace hawser::bench

int main(int argc, char** argv) { return hawser::bench::Main(argc, argv); }
