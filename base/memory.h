#ifndef HAWSER_BASE_MEMORY_H_
#define HAWSER_BASE_MEMORY_H_

#include <cstddef>

namespace hawser {

// How many bytes this process may use: the machine's memory, or its cgroup's limit if that is
// lower.
size_t UsableMemory();

// What this process has now, in bytes. Zero if the kernel cannot be asked.
struct MemoryUse {
  static MemoryUse Read();

  size_t mapped = 0;
  size_t resident = 0;
};

}  // namespace hawser

#endif  // HAWSER_BASE_MEMORY_H_
