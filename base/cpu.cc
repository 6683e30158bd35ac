#include "base/cpu.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>

#include "fmt/core.h"

namespace hawser {
namespace {

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

// The first number of `quotas` over the next of `periods`. No limit is written "max" or -1.
double Quota(std::istream& quotas, std::istream& periods) {
  double quota = 0;
  double period = 0;
  return quotas >> quota && periods >> period && quota > 0 ? quota / period : kUnlimited;
}

double CgroupQuota() {
  std::ifstream v1_quota("/sys/fs/cgroup/cpu/cpu.cfs_quota_us");
  std::ifstream v1_period("/sys/fs/cgroup/cpu/cpu.cfs_period_us");
  double lowest = Quota(v1_quota, v1_period);
  // In version 2 the limit may be on our own group or on any group above it.
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::filesystem::path group = line.substr(3);; group = group.parent_path()) {
      std::ifstream limit("/sys/fs/cgroup" / group.relative_path() / "cpu.max");
      lowest = std::min(lowest, Quota(limit, limit));
      if (!group.has_relative_path()) break;
    }
  }
  return lowest;
}

}  // namespace

double UsableCores() {
  cpu_set_t allowed;
  const int cores =
      sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
  return std::min<double>(cores, CgroupQuota());
}

Duration CpuTime(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

clockid_t ThisThreadCpuClock() {
  clockid_t clock = 0;
  pthread_getcpuclockid(pthread_self(), &clock);
  return clock;
}

bool WantsCpu(pid_t thread) {
  std::string stat;  // "PID (NAME) STATE ..."
  std::getline(std::ifstream(fmt::format("/proc/self/task/{}/stat", thread)), stat);
  const size_t name_end = stat.rfind(')');
  return name_end != std::string::npos && stat.substr(name_end).starts_with(") R");
}

void NameThisThread(const char* name) { pthread_setname_np(pthread_self(), name); }

}  // namespace hawser
