#ifndef HAWSER_SERVER_HUB_PREFETCH_H_
#define HAWSER_SERVER_HUB_PREFETCH_H_

#include <cstddef>

namespace hawser {

// Has that memory brought into the cache, without waiting for it. Any address will do.
inline void Prefetch(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");  // GCC drops the calls of a function that does nothing but prefetch.
}

void PrefetchAll(const auto& object) {
  const auto* start = reinterpret_cast<const char*>(&object);
  for (size_t line = 0; line < sizeof(object); line += 64) Prefetch(start + line);
}

}  // namespace hawser

#endif  // HAWSER_SERVER_HUB_PREFETCH_H_
