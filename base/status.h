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

// The same error in other words.
inline absl::Status Reworded(const absl::Status& status, const std::string& message) {
  absl::Status reworded(status.code(), message);
  status.ForEachPayload([&](auto url, const auto& payload) { reworded.SetPayload(url, payload); });
  return reworded;
}

// Puts what is at fault, such as an option, in front of an error's message.
inline absl::Status Blame(std::string_view what, const absl::Status& status) {
  return Reworded(status, fmt::format("{}: {}", what, MessageOf(status)));
}

// Gathers errors, so that someone who has made several mistakes learns of them all at once.
class Errors {
 public:
  // Returns true if there is nothing to add.
  bool Add(const absl::Status& status) {
    if (status.ok()) return true;
    all_ = all_.ok() ? status : Error(all_.code(), "{}\n{}", MessageOf(all_), MessageOf(status));
    return false;
  }

  // Its message has a line for each error, and its code is that of the first.
  const absl::Status& status() const { return all_; }

 private:
  absl::Status all_;
};

}  // namespace hawser

#endif  // HAWSER_BASE_STATUS_H_
