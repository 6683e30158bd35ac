#ifndef HAWSER_SERVER_LIMITS_H_
#define HAWSER_SERVER_LIMITS_H_

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/strings/cord.h"
#include "base/status.h"

namespace hawser {

// Every limit that a client can run into, by the name of its option. Each is a value of the label
// of hawser_limit_hits_total, and has a row in docs/limits.md.
inline constexpr std::array<std::string_view, 22> kLimits = {
    "max-message-size",   "max-frame-size",
    "max-frame-commands", "max-headers",
    "max-params",         "max-params-size",
    "max-subscriptions",  "max-channels",
    "max-connections",    "max-streams-per-socket",
    "auth-timeout",       "max-command-rate",
    "handler-timeout",    "max-queue",
    "max-queue-size",     "max-pending",
    "max-pending-total",  "history-size",
    "max-state-size",     "max-transport-memory",
    "retain-size",        "dedupe-size"};

// One of kLimits. Any other name does not compile.
class Limit {
 public:
  consteval Limit(const char* name)  // NOLINT(google-explicit-constructor)
      : index_(std::find(kLimits.begin(), kLimits.end(), name) - kLimits.begin()),
        name_(kLimits.at(index_)) {}

  size_t index() const { return index_; }

  // An error that names the option, and that IndexOf can tell from all others.
  template <typename... Args>
  absl::Status Exceeded(fmt::format_string<Args...> format, Args&&... args) const {
    absl::Status status = Error(Code::kResourceExhausted, "{} (--{})",
                                fmt::format(format, std::forward<Args>(args)...), name_);
    status.SetPayload(kPayload, absl::Cord(std::string(1, static_cast<char>(index_))));
    return status;
  }

  static std::optional<size_t> IndexOf(const absl::Status& status) {
    const absl::optional<absl::Cord> payload = status.GetPayload(kPayload);
    return payload ? std::optional<size_t>((*payload)[0]) : std::nullopt;
  }

  // True if the error is that of a limit which the same command may be within a little later.
  static bool MayPass(const absl::Status& status);
  // True if a client can run into this limit through no doing of its own.
  static bool IsShared(size_t index);

 private:
  static constexpr const char* kPayload = "hawser.limit";

  size_t index_;
  std::string_view name_;
};

inline bool Limit::MayPass(const absl::Status& status) {
  const std::optional<size_t> index = IndexOf(status);
  return index == Limit("max-command-rate").index() || index == Limit("max-state-size").index();
}

inline bool Limit::IsShared(size_t index) {
  constexpr std::array<Limit, 6> kShared = {"max-connections", "auth-timeout",
                                            "max-queue",       "max-queue-size",
                                            "max-state-size",  "max-transport-memory"};
  return std::ranges::contains(kShared, index, &Limit::index);
}

}  // namespace hawser

#endif  // HAWSER_SERVER_LIMITS_H_
