#include "metrics/process.h"

#include <dirent.h>
#include <sys/resource.h>

#include "base/memory.h"

namespace hawser {

ProcessStats ProcessStats::Read() {
  const MemoryUse memory = MemoryUse::Read();
  ProcessStats stats{.resident_bytes = static_cast<double>(memory.resident),
                     .virtual_bytes = static_cast<double>(memory.mapped)};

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
