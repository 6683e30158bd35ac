#ifndef HAWSER_SERVER_AUTH_DOWNLOAD_H_
#define HAWSER_SERVER_AUTH_DOWNLOAD_H_

#include <atomic>
#include <string>

#include "absl/status/statusor.h"
#include "base/clock.h"

namespace hawser {

// One HTTP GET of something that must not be tampered with. No error quotes the URL, which may hold
// a password.
struct Download {
  // The URL must be https://, or http:// to a loopback address.
  absl::Status Check() const;
  // Blocks, and fails unless the answer is a 200. It gives up within a second of `stop` turning
  // true. REQUIRES: Check() is OK.
  absl::StatusOr<std::string> Run(const std::atomic<bool>& stop) const;

  std::string url;
  std::string authorities;  // As PEM text. If empty, the system's are trusted.
  Duration timeout{};
  size_t max_size = 0;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_AUTH_DOWNLOAD_H_
