#ifndef HAWSER_TEST_BENCH_METER_H_
#define HAWSER_TEST_BENCH_METER_H_

#include <algorithm>
#include <ctime>
#include <vector>

#include "base/cpu.h"
#include "test/bench/workload.h"

namespace hawser::bench {

inline Time After(double seconds) { return Clock::now() + FromSeconds(seconds); }

// One process's CPU time in user and kernel mode, since this was made.
class CpuMeter {
 public:
  explicit CpuMeter(pid_t server) {
    if (clock_getcpuclockid(server, &clock_) != 0) Fail("a server is not running");
    start_ = CpuTime(clock_);
  }

  double seconds() const { return ToSeconds(CpuTime(clock_) - start_); }

 private:
  clockid_t clock_{};
  Duration start_{};
};

// Wall time, and the servers' CPU time, since it was made.
class Meter {
 public:
  explicit Meter(const Workload& workload)
      : servers_(workload.servers.begin(), workload.servers.end()),
        redis_servers_(workload.redis_servers.begin(), workload.redis_servers.end()) {}

  double wall() const { return ToSeconds(Clock::now() - start_); }
  double cpu() const { return Sum(servers_); }
  double redis_cpu() const { return Sum(redis_servers_); }

  Results Rates(uint64_t count) const {
    const auto amount = static_cast<double>(count);
    Results results = {{"per_second", amount / wall()},
                       {"per_cpu_second", amount / cpu()},
                       {"cores", cpu() / wall()}};
    if (!redis_servers_.empty()) results["redis_seconds_each"] = redis_cpu() / amount;
    if (redis_servers_.size() > 1) {
      const CpuMeter busiest = std::ranges::max(redis_servers_, {}, &CpuMeter::seconds);
      results["busiest_shard"] = busiest.seconds() / redis_cpu();
    }
    return results;
  }

 private:
  static double Sum(const std::vector<CpuMeter>& meters) {
    double sum = 0;
    for (const CpuMeter& meter : meters) sum += meter.seconds();
    return sum;
  }

  const Time start_ = Clock::now();
  const std::vector<CpuMeter> servers_;
  const std::vector<CpuMeter> redis_servers_;
};

}  // namespace hawser::bench

#endif  // HAWSER_TEST_BENCH_METER_H_
