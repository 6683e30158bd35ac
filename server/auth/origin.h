#ifndef HAWSER_SERVER_AUTH_ORIGIN_H_
#define HAWSER_SERVER_AUTH_ORIGIN_H_

#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"

// A browser sends its user's cookies, and reaches loopback, for any page that asks. It also names
// that page's origin, which is how the broker tells its own site's pages from the others.
namespace hawser {

// For --allow-origin.
absl::Status ValidateOrigin(std::string_view text);

// What an HTTP request says of where it comes from, and how it arrived.
struct Provenance {
  std::string_view origin;  // Empty unless a page sent it.
  std::string_view host;
  bool over_tls = false;
  // The listener is on loopback, and nothing else keeps strangers out.
  bool unguarded = false;
};

// Fails with PERMISSION_DENIED. REQUIRES: each of `allowed` is valid.
absl::Status CheckProvenance(const Provenance& request, std::span<const std::string> allowed);

}  // namespace hawser

#endif  // HAWSER_SERVER_AUTH_ORIGIN_H_
