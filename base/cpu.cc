#include "base/cpu.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <fstream>
#include <string>

#include "base/cgroup.h"
#include "fmt/core.h"

namespace hawser {

double UsableCores() {
  cpu_set_t allowed;
  const int cores =
      sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
  return std::min<double>(cores, CgroupLimits::Read().cores);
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
