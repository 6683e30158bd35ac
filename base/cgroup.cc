#include "base/cgroup.h"

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"

namespace hawser {
namespace {

namespace fs = std::filesystem;

// No limit is written "max" or -1, or has no file.
double NextLimit(std::istream& file) {
  double limit = 0;
  return file >> limit && limit > 0 ? limit : std::numeric_limits<double>::infinity();
}

void Lower(const fs::path& group, CgroupLimits& limits) {
  const auto lower_cores = [&](std::istream& quotas, std::istream& periods) {
    const double quota = NextLimit(quotas);
    if (double period = 0; periods >> period) limits.cores = std::min(limits.cores, quota / period);
  };
  std::ifstream quota(group / "cpu.cfs_quota_us");
  std::ifstream period(group / "cpu.cfs_period_us");
  lower_cores(quota, period);
  std::ifstream both(group / "cpu.max");
  lower_cores(both, both);
  for (const char* name : {"memory.limit_in_bytes", "memory.max", "memory.high"}) {
    std::ifstream file(group / name);
    limits.memory = std::min(limits.memory, NextLimit(file));
  }
}

}  // namespace

CgroupLimits CgroupLimits::Read(const fs::path& root) {
  CgroupLimits limits;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    // "NUMBER:CONTROLLERS:GROUP". Version 1 mounts each controller under its name, and version 2
    // names none.
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    for (const auto controller : absl::StrSplit(fields[1], ',')) {
      // In a container the mount's root may be our own group, so the walk must end there.
      for (fs::path group = fields[2];; group = group.parent_path()) {
        Lower(root / "sys/fs/cgroup" / std::string(controller) / group.relative_path(), limits);
        if (!group.has_relative_path()) break;
      }
    }
  }
  return limits;
}

}  // namespace hawser
