#ifndef HAWSER_BASE_STATUS_H_
#define HAWSER_BASE_STATUS_H_

#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "fmt/core.h"

// Returns from the calling function if `expression`, an absl::Status, is an error.
#define HAWSER_RETURN_IF_ERROR(expression)                                  \
  do {                                                                      \
    if (absl::Status failure = (expression); !failure.ok()) return failure; \
  } while (false)

namespace hawser {

using Code = absl::StatusCode;

template <typename... Args>
absl::Status Error(Code code, fmt::format_string<Args...> format, Args&&... args) {
  return {code, fmt::format(format, std::forward<Args>(args)...)};
}

inline std::string MessageOf(const absl::Status& status) { return std::string(status.message()); }

}  // namespace hawser

#endif  // HAWSER_BASE_STATUS_H_
