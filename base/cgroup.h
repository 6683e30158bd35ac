#ifndef HAWSER_BASE_CGROUP_H_
#define HAWSER_BASE_CGROUP_H_

#include <filesystem>
#include <limits>

namespace hawser {

// The lowest limits of this process's control group and of the groups above it.
struct CgroupLimits {
  // Reads versions 1 and 2 alike. `root` is where /proc and /sys are.
  static CgroupLimits Read(const std::filesystem::path& root = "/");

  double cores = std::numeric_limits<double>::infinity();
  double memory = std::numeric_limits<double>::infinity();  // In bytes.
};

}  // namespace hawser

#endif  // HAWSER_BASE_CGROUP_H_
