#include "test/bench/workload.h"

#include <unistd.h>

#include <fstream>
#include <set>

#include "base/latencies.h"
#include "fmt/core.h"
#include "test/bench/meter.h"
#include "test/bench/traffic.h"

namespace hawser::bench {
namespace {

double ResidentBytes(const std::vector<pid_t>& processes) {
  double bytes = 0;
  for (const pid_t process : processes) {
    double pages = 0;
    std::ifstream(fmt::format("/proc/{}/statm", process)) >> pages >> pages;
    bytes += pages * getpagesize();
  }
  return bytes;
}

}  // namespace

Results Throughput(Driver& driver, const Workload& workload) {
  Traffic traffic(driver, workload);
  // Room is filled a quarter of the window at a time or more, so that every server gets batches.
  const size_t refill_at = workload.window - (workload.window + 3) / 4;
  const auto run = [&](double seconds) {
    const uint64_t before = traffic.delivered();
    for (const Time end = After(seconds); Clock::now() < end;) {
      while (traffic.published() - traffic.completed() < workload.window) traffic.Publish();
      PollUntil(driver, [&] { return traffic.published() - traffic.completed() <= refill_at; });
    }
    traffic.AwaitAll();
    return traffic.delivered() - before;
  };
  run(workload.warm_up);
  const Meter meter(workload);
  return meter.Rates(run(workload.seconds));
}

Results RoundTrips(Driver& driver, const Workload& workload) {
  Traffic traffic(driver, workload);
  const auto run = [&](double seconds, double pause) {
    Latencies latencies;
    for (const Time end = After(seconds); Clock::now() < end;) {
      PollUntil(driver, After(pause));
      const Time start = Clock::now();
      traffic.Publish();
      traffic.AwaitAll();
      latencies.Add(driver.read_time - start);
    }
    return Results{{"p50", latencies.Quantile(0.5)}, {"p99", latencies.Quantile(0.99)}};
  };
  run(workload.warm_up, 0);
  return run(workload.seconds, workload.pause);
}

Results RisingRate(Driver& driver, const Workload& workload) {
  Traffic traffic(driver, workload);
  const auto holds = [&](double rate) {
    Latencies latencies;
    const Time start = Clock::now();
    const uint32_t first = traffic.published();
    const Duration period = FromSeconds(1 / rate);
    const auto scheduled = [&](uint32_t number) { return start + (number - first) * period; };
    traffic.on_delivery = [&](uint32_t number) {
      latencies.Add(driver.read_time - scheduled(number));
    };
    for (const Time end = After(workload.seconds); scheduled(traffic.published()) < end;) {
      while (scheduled(traffic.published()) <= Clock::now()) traffic.Publish();
      driver.Poll(scheduled(traffic.published()));
    }
    traffic.AwaitAll();
    return latencies.Quantile(0.99) < 0.1;
  };
  // Coarse steps, then fine ones. A rate gets a second chance, since one hiccup is enough to fail
  // it.
  double best = 50;
  for (const double step : {2.0, 1.15}) {
    while (holds(best * step) || holds(best * step)) best *= step;
  }
  return {{"rate", best}};
}

Results Echoes(Driver& driver, const Workload& workload) {
  ConnectAll(driver, workload.subscribers);
  for (size_t i = 0; i < workload.subscribers; ++i) driver.JoinEcho(i);
  PollUntil(driver, [&] { return driver.unconfirmed == 0; });

  std::string payload(workload.size, 'x');
  std::vector<std::set<uint32_t>> awaited(workload.subscribers);
  uint32_t sent = 0;
  uint32_t answered = 0;
  uint32_t reordered = 0;  // Action Cable does not promise order, so the caller judges this.
  Time end;
  const auto send = [&](size_t connection) {
    awaited[connection].insert(sent);
    Stamp(payload, sent++);
    driver.Echo(connection, payload);
  };
  driver.on_payload = [&](size_t connection, std::string_view echo) {
    if (echo.size() != workload.size || !awaited[connection].contains(NumberOf(echo)))
      Fail("a wrong echo");
    if (*awaited[connection].begin() != NumberOf(echo)) ++reordered;
    awaited[connection].erase(NumberOf(echo));
    ++answered;
    if (driver.read_time < end) send(connection);
  };
  const auto run = [&](double seconds) {
    const uint32_t before = answered;
    end = After(seconds);
    for (size_t i = 0; i < workload.subscribers * workload.window; ++i)
      send(i % workload.subscribers);
    PollUntil(driver, [&] { return answered == sent; });
    return answered - before;
  };
  run(workload.warm_up);
  const Meter meter(workload);
  Results results = meter.Rates(run(workload.seconds));
  results["reordered"] = reordered;
  return results;
}

Results Calls(Driver& driver, const Workload& workload) {
  ConnectAll(driver, workload.subscribers);
  const std::string payload(workload.size, 'x');
  uint64_t sent = 0;
  uint64_t answered = 0;
  Time end;
  const auto send = [&](size_t connection) {
    driver.Publish(connection, "room.0", payload);
    ++sent;
  };
  driver.on_payload = [&](size_t connection, std::string_view /*empty*/) {
    ++answered;
    if (driver.read_time < end) send(connection);
  };
  const auto run = [&](double seconds) {
    const uint64_t before = answered;
    end = After(seconds);
    for (size_t i = 0; i < workload.subscribers; ++i) send(i);
    PollUntil(driver, [&] { return answered == sent; });
    return answered - before;
  };
  run(workload.warm_up);
  const Meter meter(workload);
  return meter.Rates(run(workload.seconds));
}

Results Idle(Driver& driver, const Workload& workload) {
  const double before = ResidentBytes(workload.servers);
  Traffic traffic(driver, workload);
  PollUntil(driver, After(workload.warm_up));
  const Meter meter(workload);
  PollUntil(driver, After(workload.seconds));
  Results results = {{"cores", meter.cpu() / meter.wall()},
                     {"bytes_each", (ResidentBytes(workload.servers) - before) /
                                        static_cast<double>(workload.subscribers)}};
  if (!workload.redis_servers.empty()) results["redis_cores"] = meter.redis_cpu() / meter.wall();
  traffic.Publish();
  traffic.AwaitAll();
  return results;
}

}  // namespace hawser::bench
