#ifndef HAWSER_SERVER_LISTENERS_WEB_RESPONSE_H_
#define HAWSER_SERVER_LISTENERS_WEB_RESPONSE_H_

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"

namespace hawser::web {

struct Response {
  // With the HTTP status that fits the error, and the headers that go with that.
  static Response For(const absl::Status& error, std::string json);

  // For a request of that version. REQUIRES: no header has a line break.
  std::string Serialize(int version, bool keep_alive) const;

  int status = 200;
  std::string json;  // The body, if there is one.
  std::vector<std::pair<const char*, std::string>> headers;
};

// For an error that HTTP has a closer word for than its code.
absl::Status WithHttpStatus(int status, absl::Status error);

}  // namespace hawser::web

#endif  // HAWSER_SERVER_LISTENERS_WEB_RESPONSE_H_
