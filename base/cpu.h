#ifndef HAWSER_BASE_CPU_H_
#define HAWSER_BASE_CPU_H_

#include <sys/types.h>

#include <ctime>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "base/clock.h"

namespace hawser {

// How many cores this process may use: its affinity mask, or its cgroup's quota if that is lower.
double UsableCores();

// Reads a CPU-time clock. Zero if the clock's thread has exited.
Duration CpuTime(clockid_t clock);

// The calling thread's CPU-time clock, in a form that other threads can read.
clockid_t ThisThreadCpuClock();

// True if that thread of this process is on a core or waiting for one, false if it is blocked.
bool WantsCpu(pid_t thread);

// Sums the time for which this process's threads were ready to run but had no core. Not
// synchronized.
class CoreWaitMeter {
 public:
  // Reads a file for each thread. What a thread waited between the last call and its exit is lost.
  Duration Read();

 private:
  absl::flat_hash_map<std::string, Duration> by_thread_;
  Duration total_{};
};

// Names the calling thread, for top and debuggers. REQUIRES: at most 15 bytes.
void NameThisThread(const char* name);

// A batch thread takes an idle core at once, but does not push another thread off its core when it
// wakes. So when cores are short, an I/O thread finishes reading before its input is worked on.
void MakeThisABatchThread();

}  // namespace hawser

#endif  // HAWSER_BASE_CPU_H_
