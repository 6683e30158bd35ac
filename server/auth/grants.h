#ifndef HAWSER_SERVER_AUTH_GRANTS_H_
#define HAWSER_SERVER_AUTH_GRANTS_H_

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "proto/topic.h"

namespace hawser {

// What a client may do. What is not granted is denied.
struct Grants {
  // A requested pattern must lie wholly inside one of the granted ones.
  static bool Allow(const std::vector<std::string>& granted, std::string_view requested) {
    return std::any_of(granted.begin(), granted.end(), [&](const std::string& pattern) {
      return pattern == ">" || Covers(pattern, requested);
    });
  }

  std::vector<std::string> publish;
  std::vector<std::string> subscribe;
  std::vector<std::string> channels = {"*"};  // Names, or "*" for all.
  // Only reports what the token says. The admin service runs no connect hook.
  bool admin = false;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_AUTH_GRANTS_H_
