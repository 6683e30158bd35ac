#ifndef HAWSER_TEST_FUZZ_FUZZ_H_
#define HAWSER_TEST_FUZZ_FUZZ_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/logging.h"

// Defines libFuzzer's entry point, which calls `check` with each input as a std::string_view.
#define HAWSER_FUZZ(check)                                                  \
  extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) { \
    check(std::string_view(reinterpret_cast<const char*>(data), size));     \
    return 0;                                                               \
  }

namespace hawser {

inline void CheckNoDifference(const std::string& difference) {
  if (!difference.empty()) Log(LogLevel::kError, "{}", difference);
  HAWSER_CHECK(difference.empty());
}

}  // namespace hawser

#endif  // HAWSER_TEST_FUZZ_FUZZ_H_
