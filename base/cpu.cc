#include "base/cpu.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <filesystem>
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

Duration CoreWaitMeter::Read() {
  absl::flat_hash_map<std::string, Duration> now;
  std::error_code error;  // Out of descriptors, perhaps. The next call makes up for it.
  for (std::filesystem::directory_iterator thread("/proc/self/task", error), end; thread != end;
       thread.increment(error)) {
    const std::string id = thread->path().filename();
    int64_t running = 0;
    int64_t waiting = 0;  // Both in nanoseconds.
    std::ifstream(thread->path() / "schedstat") >> running >> waiting;
    const Duration before = by_thread_[id];
    now[id] = std::max(Duration(waiting), before);
    total_ += now[id] - before;
  }
  if (!error) by_thread_ = std::move(now);
  return total_;
}

void NameThisThread(const char* name) { pthread_setname_np(pthread_self(), name); }

void MakeThisABatchThread() {
  const sched_param no_priority{};
  sched_setscheduler(0, SCHED_BATCH, &no_priority);
}

}  // namespace hawser
