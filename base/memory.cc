#include "base/memory.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "base/cgroup.h"

namespace hawser {

size_t UsableMemory() {
  const double machine = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
  return static_cast<size_t>(std::min(machine, CgroupLimits::Read().memory));
}

MemoryUse MemoryUse::Read() {
  MemoryUse pages;
  std::ifstream("/proc/self/statm") >> pages.mapped >> pages.resident;
  return {pages.mapped * getpagesize(), pages.resident * getpagesize()};
}

}  // namespace hawser
