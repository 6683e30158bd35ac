#include "metrics/process.h"

#include <dirent.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

namespace hawser {

ProcessStats ProcessStats::Read() {
  ProcessStats stats;
  std::ifstream("/proc/self/statm") >> stats.virtual_bytes >> stats.resident_bytes;
  stats.virtual_bytes *= getpagesize();
  stats.resident_bytes *= getpagesize();

  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  stats.open_descriptors = stats.max_descriptors = static_cast<double>(limit.rlim_cur);
  if (DIR* descriptors = opendir("/proc/self/fd")) {
    stats.open_descriptors = -3;  // ".", ".." and this listing's own.
    while (readdir(descriptors) != nullptr) ++stats.open_descriptors;
    closedir(descriptors);
  }
  return stats;
}

}  // namespace hawser
