#ifndef HAWSER_TEST_BENCH_METER_H_
#define HAWSER_TEST_BENCH_METER_H_

#include <ctime>
#include <vector>

#include "base/cpu.h"
#include "test/bench/workload.h"

namespace hawser::bench {

inline Time After(double seconds) { return Clock::now() + FromSeconds(seconds); }

// Wall time, and the servers' CPU time in user and kernel mode, since it was made.
class Meter {
 public:
  explicit Meter(const std::vector<pid_t>& servers) : clocks_(servers.size()) {
    for (size_t i = 0; i < servers.size(); ++i) {
      if (clock_getcpuclockid(servers[i], &clocks_[i]) != 0) Fail("a server is not running");
    }
    cpu_at_start_ = cpu();
  }

  double wall() const { return ToSeconds(Clock::now() - start_); }
  double cpu() const {
    double sum = -cpu_at_start_;
    for (const clockid_t clock : clocks_) sum += ToSeconds(CpuTime(clock));
    return sum;
  }

  Results Rates(uint64_t count) const {
    const auto amount = static_cast<double>(count);
    return {{"per_second", amount / wall()},
            {"per_cpu_second", amount / cpu()},
            {"cores", cpu() / wall()}};
  }

 private:
  const Time start_ = Clock::now();
  std::vector<clockid_t> clocks_;
  double cpu_at_start_ = 0;
};

}  // namespace hawser::bench

#endif  // HAWSER_TEST_BENCH_METER_H_
